// What the user can do to the open image's marks.

import { showEnding } from "./ending.js";
import { contains, enclosing, overlap, placeOf, settled } from "./geometry.js";
import { perform } from "./history.js";
import { changed, currentLabel, everything, isSameLabel, labels, marks, newId, proposals, state } from "./state.js";
import { open, send } from "./sync.js";
import { imageSize, reveal } from "./viewport.js";

const [SAME_OBJECT, SAME_PLACE] = [0.3, 0.5]; // IoU with a box of the same label, and of another, as on the server

const byId = (boxes) => Object.fromEntries(boxes.map(({ id, ...box }) => [id, box]));

/** `areAnswers` says that the added boxes come from proposals, which another tab may have answered too. */
function commit({ add = [], remove = [], done = null, areAnswers = false }) {
  const [before, { photo }] = [marks(), state.saved];
  const seen = before.boxes.map(({ id }) => id);
  const proposed = areAnswers ? add.map(({ id }) => id) : [];
  const checked = labels().map(({ ids }) => ids[0]);
  const edit = { add: byId(add), remove: byId(remove), done, checked, seen, proposed };
  const wasDone = done === null ? null : before.checked !== null;
  const inverse = { add: edit.remove, remove: edit.add, done: wasDone, checked: before.checked, seen };
  changed({ selected: null });
  perform(["marks", { photo, edit }], ["marks", { photo, edit: inverse }], state.name);
}

function dropProposals(isAnswered) {
  changed({ proposals: state.proposals.filter((box) => !isAnswered(box)) });
}

const answers = (mark, box) => overlap(mark, box) > (isSameLabel(mark.label, box.label) ? SAME_OBJECT : SAME_PLACE);

/** A box as it is saved. A proposal becomes an object with an id of its own. */
function toMark({ id, x, y, width, height, angle, label, kind }) {
  const identity = kind === "proposal" ? { id: newId(), kind: "object" } : { id, kind };
  return settled({ x, y, width, height, angle, label, ...identity }, imageSize());
}

const toRejection = (box) => toMark({ ...enclosing(box), id: newId(), label: box.label, kind: "rejected" });

export function addLabel(name) {
  const id = newId();
  send("labels/add", { id, name: name.trim() });
  changed({ label: id });
}

export function add(box) {
  if (!labels().length) addLabel("object");
  const mark = toMark({ ...box, id: newId(), label: currentLabel(), kind: "object" });
  commit({ add: [mark] });
  dropProposals((each) => answers(mark, each));
  changed({ selected: mark, selectedBy: "drawing" });
}

/** To mend a proposal is to accept it. */
export function mend(old, box) {
  const mark = toMark(box);
  if (placeOf(mark) === placeOf(old) && isSameLabel(mark.label, old.label)) return;
  commit({ add: [mark], remove: old.kind === "proposal" ? [] : [old] });
  dropProposals((each) => each === old || answers(mark, each));
  changed({ selected: mark, selectedBy: "mending" });
}

function answer(boxes, convert, done = null) {
  commit({ add: boxes.map(convert), done, areAnswers: true });
  dropProposals((box) => boxes.includes(box));
}

export const accept = (boxes) => answer(boxes, toMark);
export const reject = (boxes) => answer(boxes, toRejection);

/** Rejects a proposal, and takes away any other box. */
export function discard(box) {
  if (box.kind === "proposal") reject([box]);
  else commit({ remove: [box] });
}

export const reopen = () => commit({ done: false });

/** Accepts the proposals on show: whatever then has no box is background. */
export function finish() {
  if (!marks().done) answer(proposals(), toMark, true);
  if (state.status.next) open(state.status.next);
  else showEnding();
}

export function select(box) {
  changed({ selected: box ?? null, selectedBy: "choosing" });
  if (box) reveal(box);
}

/** Steps through the proposals, best first, and then the other boxes. */
export function selectNext(step) {
  const boxes = [...proposals(), ...marks().boxes];
  const at = boxes.findIndex(({ id }) => id === state.selected?.id);
  select(boxes.at(at < 0 ? Math.min(step, 0) : (at + step) % boxes.length));
}

/** After a key has answered a proposal, the next one is selected. */
export function answerSelected(action) {
  const at = proposals().indexOf(state.selected);
  action(state.selected);
  if (at >= 0) select(proposals()[at] ?? proposals()[0]);
}

/** Returns the smallest box at a point, so that one inside another can be reached. */
export function boxAt(point, slack, boxes = everything()) {
  const hits = boxes.filter((box) => contains(box, point, slack));
  return hits.sort((a, b) => a.width * a.height - b.width * b.height)[0] ?? null;
}
