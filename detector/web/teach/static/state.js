// All that the page knows. Whoever changes it calls `changed`, and the views draw it again.
// A box has an `id`, and its `label` is the id of a label.

const COLOURS = [
  "#2bd9ff", "#ffc21a", "#ff6fd8", "#6bf06b", "#ff8a3d", "#b18cff", "#f5f55b", "#4ff0c0", "#7fa8ff", "#ffb3a7",
];
const REACH_STEP = 1.6; // the factor in score between the slider's steps

export const state = {
  folder: null,
  overview: { labels: [], images: [], unmatched: [] },
  status: null, // of training
  name: null, // of the open image
  saved: null, // its marks as the server last told them; null until they and its picture are here
  fault: null, // why it cannot be shown
  proposals: [], // boxes of the kind "proposal", with a `score`
  pending: [], // {path, body, name} of the changes that the server has not yet confirmed, oldest first
  selected: null, // a box or a proposal
  selectedBy: null, // "choosing", "mending" or "drawing"
  draft: null, // a box that is being drawn or mended
  isSettingWidth: false, // of a rotated box
  tool: "upright",
  label: null,
  reach: 0, // how many more proposals the user wants than are likely
  offline: null, // why the server cannot be asked
  unsaved: null, // why an edit has not been saved yet
  refusals: [], // of changes that will never be saved
  notice: null,
};

const views = [];
let isDue = false;

export const onChange = (view) => views.push(view);

export function changed(changes = {}) {
  Object.assign(state, changes);
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const view of views) view();
  });
}

let noticeTimer;

export function notify(notice) {
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => changed({ notice: null }), 7000);
  changed({ notice });
}

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/** The labels, with those that are on their way. */
export function labels() {
  const all = state.overview.labels.map((label) => ({ ...label }));
  for (const { body } of state.pending.filter(({ path }) => path === "labels/add")) {
    const same = all.find(({ ids, name }) => ids.includes(body.id) || name === body.name);
    if (same) same.ids = [...same.ids, body.id];
    else all.push({ ids: [body.id], name: body.name, boxes: 0 });
  }
  return all;
}

let places = { of: [] };

/** Each label id's place in the list, and its label. It is asked for once for every box. */
function lookUp(id) {
  if (places.of[0] !== state.overview || places.of[1] !== state.pending) {
    const entries = labels().flatMap((label, at) => label.ids.map((each) => [each, { ...label, at }]));
    places = { of: [state.overview, state.pending], byId: new Map(entries) };
  }
  return places.byId.get(id);
}

export const nameOf = (id) => lookUp(id)?.name ?? "object";
export const colourOf = (id) => COLOURS[(lookUp(id)?.at ?? 0) % COLOURS.length];
export const isSameLabel = (first, second) => lookUp(first)?.at === lookUp(second)?.at;
export const currentLabel = () => (lookUp(state.label) ?? labels()[0])?.ids[0] ?? null;

/** Whether a box's label still exists. A rejection may have none. */
export const hasLabel = ({ label }) => label === null || Boolean(lookUp(label));

/** An image's marks as they will be after an edit. */
export function applyEdit({ boxes, checked, done }, edit) {
  const kept = Object.entries(boxes).filter(([id]) => !(id in edit.remove) || id in edit.add);
  const ending = { true: edit.checked, false: null, null: checked }[edit.done];
  const isComplete = ending && labels().every((label) => !label.boxes || label.ids.some((id) => ending.includes(id)));
  return {
    boxes: { ...Object.fromEntries(kept), ...edit.add },
    checked: ending,
    done: edit.done === null ? done : Boolean(isComplete),
  };
}

/** The open image's marks, with the edits that are on their way. */
export function marks() {
  if (!state.saved) return { boxes: [], checked: null, done: false };
  const edits = state.pending.filter(({ name }) => name === state.name).map(({ body }) => body.edit);
  const { boxes, checked, done } = edits.reduce(applyEdit, state.saved);
  return { boxes: Object.entries(boxes).map(([id, box]) => ({ ...box, id })).filter(hasLabel), checked, done };
}

export const passesSlider = ({ score, usual }) => score >= Math.min(usual / REACH_STEP ** state.reach, 0.9);

/** Those that are on show. */
export const proposals = () => (marks().done ? [] : state.proposals.filter(passesSlider).filter(hasLabel));

export const everything = () => [...marks().boxes, ...proposals()];
