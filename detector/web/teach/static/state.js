// All that the page knows. Whoever changes it calls `changed`, and the views draw it again.

import { keyOf } from "./geometry.js";

const COLOURS = [
  "#2bd9ff", "#ffc21a", "#ff6fd8", "#6bf06b", "#ff8a3d", "#b18cff", "#f5f55b", "#4ff0c0", "#7fa8ff", "#ffb3a7",
];
const REACH_STEP = 1.6; // the factor in score between the slider's steps

export const state = {
  folder: null,
  overview: { labels: [], images: [] },
  status: null, // of training
  name: null, // of the open image
  saved: null, // its marks as the server last told them; null until they and its picture are here
  fault: null, // why it cannot be shown
  proposals: [],
  pending: [], // {name, edit} that the server has not yet confirmed, oldest first
  selected: null, // a box or a proposal
  drawn: null, // the key of the box that was drawn last, until one is selected
  draft: null, // a box that is being drawn or mended
  isSettingWidth: false, // of a turned box
  tool: "upright",
  label: null,
  reach: 0, // how many more proposals the user wants than are likely
  offline: null, // why the server cannot be asked
  unsaved: null, // why an edit has not been saved yet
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

/** The open image's marks, with the edits that are on their way. */
export function marks() {
  const boxes = new Map((state.saved?.boxes ?? []).map((box) => [keyOf(box), box]));
  let done = state.saved?.done ?? false;
  for (const { edit } of state.pending.filter(({ name }) => state.saved && name === state.name)) {
    for (const box of edit.remove) boxes.delete(keyOf(box));
    for (const box of edit.add) boxes.set(keyOf(box), box);
    done = edit.done ?? done;
  }
  return { boxes: [...boxes.values()], done };
}

/** Those that the slider lets through, as boxes of the kind "proposal". */
export function proposals() {
  if (marks().done) return [];
  return state.proposals
    .filter(({ score, usual }) => score >= Math.min(usual / REACH_STEP ** state.reach, 0.9))
    .map(({ box, score }) => ({ ...box, kind: "proposal", score }));
}

export const everything = () => [...marks().boxes, ...proposals()];
export const labelNames = () => state.overview.labels.map(({ name }) => name);
export const currentLabel = () =>
  labelNames().includes(state.label) ? state.label : (labelNames()[0] ?? "object");
export const colourOf = (label) => COLOURS[Math.max(labelNames().indexOf(label), 0) % COLOURS.length];
