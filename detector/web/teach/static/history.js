// Undo and redo. A step holds the requests that make a change, and that take it back.

import { changed, state } from "./state.js";
import { open, send } from "./sync.js";

const [made, undone] = [[], []]; // {name, forward, back}, where the last two are [path, body]

export const canUndo = () => made.length > 0;
export const canRedo = () => undone.length > 0;

/** Makes a change to the image `name`, or else to the whole folder. */
export function perform(forward, back, name) {
  made.push({ name, forward, back });
  undone.length = 0;
  send(...forward, name);
}

async function replay(from, to, way) {
  const step = from.at(-1);
  if (step.name && step.name !== state.name) await open(step.name);
  if (step !== from.at(-1) || (step.name && step.name !== state.name)) return;
  to.push(from.pop());
  changed({ selected: null });
  send(...step[way], step.name);
}

export const undo = () => replay(made, undone, "back");
export const redo = () => replay(undone, made, "forward");
