// What the user can do to the open image's marks, and the undoing of it.

import { centre, contains, enclosing, keyOf, settled } from "./geometry.js";
import { changed, everything, marks, notify, proposals, state } from "./state.js";
import { open, send } from "./sync.js";
import { reveal } from "./viewport.js";

const [undone, made] = [[], []]; // {name, edit, inverse}

export const canUndo = () => made.length > 0;
export const canRedo = () => undone.length > 0;

export function forgetHistory() {
  made.length = undone.length = 0;
}

function commit({ add = [], remove = [], done = null }, answered = []) {
  const before = marks();
  const [present, going] = [before.boxes, remove].map((boxes) => new Set(boxes.map(keyOf)));
  add = add.filter((box) => !present.has(keyOf(box)) || going.has(keyOf(box)));
  const edit = { add, remove, done };
  const inverse = { add: remove, remove: add, done: done === null ? null : before.done };
  made.push({ name: state.name, edit, inverse });
  undone.length = 0;
  const gone = new Set(answered.map((box) => keyOf({ ...box, kind: "object" })));
  changed({ proposals: state.proposals.filter(({ box }) => !gone.has(keyOf(box))), selected: null });
  send(edit);
}

async function replay(from, to, part) {
  const step = from.at(-1);
  if (!step) return;
  if (step.name !== state.name) await open(step.name);
  if (step !== from.at(-1) || step.name !== state.name || !state.saved) return;
  to.push(from.pop());
  changed({ selected: null });
  send(step[part]);
}

export const undo = () => replay(made, undone, "inverse");
export const redo = () => replay(undone, made, "edit");

function asMark({ x, y, width, height, angle, label, kind }) {
  const mark = { x, y, width, height, angle, label, kind: kind === "proposal" ? "object" : kind };
  return settled(mark, state.saved.size);
}

const asRejection = (box) => asMark({ ...enclosing(box), label: box.label, kind: "rejected" });

/** A box that is drawn on a proposal answers it. */
export function add(box) {
  const mark = asMark({ ...box, kind: "object" });
  const isUnder = (each) => contains(each, centre(mark)) && contains(mark, centre(each));
  commit({ add: [mark] }, proposals().filter(isUnder));
  changed({ selected: mark, drawn: keyOf(mark) });
}

/** To mend a proposal is to accept it. */
export function mend(old, box) {
  const mark = asMark(box);
  if (keyOf(mark) === keyOf(old)) return;
  if (old.kind === "proposal") commit({ add: [mark] }, [old]);
  else commit({ add: [mark], remove: [old] });
  changed({ selected: mark });
}

export function accept(boxes) {
  if (boxes.length) commit({ add: boxes.map(asMark) }, boxes);
}

export function reject(boxes) {
  if (boxes.length) commit({ add: boxes.map(asRejection) }, boxes);
}

/** Rejects a proposal, and takes away any other box. */
export function discard(box) {
  if (box.kind === "proposal") reject([box]);
  else commit({ remove: [box] });
}

export const reopen = () => commit({ done: false });

/** Accepts the proposals on show: whatever then has no box is background. */
export function finish() {
  const rest = proposals();
  if (!marks().done) commit({ add: rest.map(asMark), done: true }, rest);
  if (state.status.next && state.status.next !== state.name) open(state.status.next);
  else notify("Every image is done. The model is saved once training ends.");
}

export function select(box) {
  changed({ selected: box ?? null, drawn: null });
  if (box) reveal(box);
}

/** Through the proposals, best first, and then the other boxes. */
export function selectNext(step) {
  const boxes = [...proposals(), ...marks().boxes];
  const at = boxes.findIndex((box) => state.selected && keyOf(box) === keyOf(state.selected));
  select(boxes.at(at < 0 ? Math.min(step, 0) : (at + step) % boxes.length));
}

/** After a key has answered a proposal, the next one is selected. */
export function answerSelected(answer) {
  const box = state.selected;
  const at = proposals().findIndex((each) => keyOf(each) === keyOf(box));
  answer(box);
  if (at >= 0) select(proposals()[at] ?? proposals()[0]);
}

/** The smallest, so that a box inside another can be reached. */
export function boxAt(point, slack) {
  const hits = everything().filter((box) => contains(box, point, slack));
  return hits.sort((a, b) => a.width * a.height - b.width * b.height)[0] ?? null;
}
