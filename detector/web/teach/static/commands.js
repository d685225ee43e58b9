// Everything that a button or a key can do. A command is off while its `can` is false.

import { onceSeen } from "./attention.js";
import { $ } from "./dom.js";
import * as editing from "./editing.js";
import { showEnding } from "./ending.js";
import { around, clamp, grown, shifted } from "./geometry.js";
import { showHelp } from "./help.js";
import { canRedo, canUndo, redo, undo } from "./history.js";
import { neighbour } from "./images.js";
import { chooseLabel, relabel } from "./labels.js";
import { showUnmatched } from "./notices.js";
import { cancelGesture } from "./pointer.js";
import { isMendable } from "./stage.js";
import { changed, currentLabel, everything, isSameLabel, marks, notify, proposals, state } from "./state.js";
import { ask, awaitsProposals, open } from "./sync.js";
import { fit, imageSize, middle, pan, toImage, view, zoom } from "./viewport.js";

const NEW_SIDE = 80; // pixels of the screen, for a box that is made by key
const PAN_STEP = 60;

const isOpen = () => Boolean(state.saved) && !state.draft;
const hasProposals = () => isOpen() && proposals().length > 0;
const canMend = () => isOpen() && isMendable(state.selected);
const mendSelected = (change) => editing.mend(state.selected, change(state.selected));
const inPixels = (way) => way.map((sign) => sign * Math.max(1, Math.round(2 / view.scale)));

const tool = (name) => ({ run: () => (cancelGesture(), changed({ tool: name })) });
const goTo = (target) => ({ can: () => Boolean(target()) && !state.draft, run: () => open(target()) });

/** As large as the label's last box, since objects are alike. */
function newBox() {
  const label = currentLabel();
  const side = Math.min(NEW_SIDE / view.scale, ...imageSize());
  const { width = side, height = side } = marks().boxes.findLast((box) => isSameLabel(box.label, label)) ?? {};
  editing.add(around(toImage(middle()), width, height));
}

function reachBy(step) {
  changed({ reach: clamp(state.reach + step, +$("#reach input").min, +$("#reach input").max), selected: null });
}

// An image must not be finished as empty only because its proposals are still on their way.
const canFinish = () => isOpen() && state.status?.image === state.name && (marks().done || !awaitsProposals());
const finish = () => (marks().done ? editing.finish() : onceSeen(editing.finish));

/** Until a model has looked at it, an image without boxes is more likely unmarked than empty. */
function finishByKey() {
  if (marks().done || everything().length || state.status.model) finish();
  else notify("Draw a box around each object first. If there is none, click “No objects here”.");
}

export const commands = {
  uprightTool: tool("upright"),
  rotatedTool: tool("rotated"),
  panTool: tool("pan"),
  undo: { can: () => canUndo() && !state.draft, run: undo },
  redo: { can: () => canRedo() && !state.draft, run: redo },
  zoomIn: { can: isOpen, run: () => zoom(1.4) },
  zoomOut: { can: isOpen, run: () => zoom(1 / 1.4) },
  fit: { can: isOpen, run: fit },
  previousImage: goTo(() => neighbour(-1)),
  nextImage: goTo(() => neighbour(1)),
  suggested: goTo(() => state.status?.next),
  accept: {
    can: () => isOpen() && state.selected?.kind === "proposal",
    run: () => editing.answerSelected((box) => editing.accept([box])),
  },
  reject: { can: () => isOpen() && state.selected, run: () => editing.answerSelected(editing.discard) },
  acceptAll: { can: hasProposals, run: () => onceSeen(() => editing.accept(proposals())) },
  rejectAll: { can: hasProposals, run: () => onceSeen(() => editing.reject(proposals())) },
  finish: { can: canFinish, run: finish },
  finishByKey: { can: canFinish, run: finishByKey },
  chooseLabel: { run: chooseLabel },
  relabel: { can: canMend, run: relabel },
  reopen: { can: () => isOpen() && marks().done, run: editing.reopen },
  select: { can: isOpen, run: editing.selectNext },
  deselect: { run: () => (cancelGesture(), changed({ selected: null })) },
  newBox: { can: isOpen, run: newBox },
  move: {
    can: isOpen,
    run: (way) => canMend()
      ? mendSelected((box) => shifted(box, inPixels(way)))
      : pan(way.map((sign) => -PAN_STEP * sign)),
  },
  resize: { can: canMend, run: ([x, y]) => mendSelected((box) => grown(box, inPixels([2 * x, -2 * y]))) },
  turn: { can: canMend, run: (degrees) => mendSelected((box) => ({ ...box, angle: box.angle + degrees })) },
  reach: { run: reachBy },
  retrain: { run: () => ask("train", {}) },
  ending: { run: showEnding },
  unmatched: { run: showUnmatched },
  help: { run: () => showHelp(false) },
};

export const can = (name) => Boolean(commands[name].can?.() ?? true);

export function run(name, ...values) {
  if (can(name)) commands[name].run(...values);
}

document.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  // After a click of the mouse, Enter is for the image again, and not for that button.
  if (button && detail && document.activeElement === button && !button.closest("dialog")) {
    $("#stage").focus({ preventScroll: true });
  }
  if (button?.dataset.do) run(button.dataset.do);
});

// The same after a choice from a menu with the mouse. With the keyboard, the arrows go on choosing.
let isUsingMouse = false;
document.addEventListener("pointerdown", () => (isUsingMouse = true), true);
document.addEventListener("keydown", () => (isUsingMouse = false), true);
document.addEventListener("change", ({ target }) => {
  if (isUsingMouse && target.matches("select") && !target.closest("dialog")) $("#stage").focus({ preventScroll: true });
});
