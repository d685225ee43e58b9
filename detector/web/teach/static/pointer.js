// The mouse, pen or finger on the stage. A gesture has `move` and `end`, which take a point of the image.

import { $ } from "./dom.js";
import { accept, add, boxAt, discard, mend, select } from "./editing.js";
import {
  SMALLEST, along, between, centre, clamp, contains, direction, distance, isInMiddle, shifted, stretched,
} from "./geometry.js";
import { grabbable, handles } from "./stage.js";
import { changed, currentLabel, isSameLabel, proposals, state } from "./state.js";
import { refresh } from "./sync.js";
import { imageSize, pan, toImage, view, zoom } from "./viewport.js";

const SLACK = 4; // pixels of the screen: a shorter drag is a click, and a thinner box is a slip
const GRIP = 7; // how near to a handle counts as on it
const SNAP = 2; // degrees from upright
const NUDGE = 0.3; // of a proposal's sides: a shorter drag from its edge was meant to move it

const stage = $("#stage");
let gesture = null;
let isSpaceDown = false;

function onStage({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

const pointOf = (event) => toImage(onStage(event));
const inImage = (point) => point.map((at, axis) => clamp(at, 0, imageSize()[axis]));
const isDrag = (start, end) => distance(start, end) * view.scale > SLACK;
const pick = (point) => boxAt(point, SLACK / view.scale);
const draft = (box) => changed({ draft: { ...box, kind: "draft", label: currentLabel() }, selected: null });

const isThick = (box) => Math.min(box.width, box.height) * view.scale > SLACK;
const moveBy = (box, [x1, y1], [x2, y2]) => shifted(box, [x2 - x1, y2 - y1]);

function keepDraft() {
  if (isThick(state.draft)) add(state.draft);
}

/** `near` is a proposal on whose edge the drag starts: the user either means that, or its neighbour. */
function drawing(start, near) {
  const from = inImage(start);
  const isNudge = ([x, y]) => near && Math.max(Math.abs(x - start[0]) / near.width, Math.abs(y - start[1]) / near.height) < NUDGE;
  return {
    move(point) {
      if (!state.draft && !isDrag(start, point)) return;
      const to = inImage(point);
      if (isNudge(point)) changed({ draft: moveBy(near, start, point), selected: near, selectedBy: "mending" });
      else draft(state.tool === "rotated" ? along(from, to, to) : between(from, to));
    },
    end(point) {
      if (!state.draft) return select(pick(point));
      if (state.draft.kind === "proposal") return mend(near, state.draft);
      return state.tool === "rotated" ? widening(from, inImage(point)) : keepDraft();
    },
  };
}

/** The second step of a rotated box, which lasts until the next click. */
function widening(start, end) {
  changed({ isSettingWidth: true });
  return { move: (point) => draft(along(start, end, point)), end: keepDraft };
}

/** A handle that is dragged past the opposite side would flatten the box, which is never meant. */
function mending(box, start, change) {
  return {
    move(point) {
      if (state.draft || isDrag(start, point)) changed({ draft: change(point), selected: box, selectedBy: "mending" });
    },
    end(point) {
      if (!state.draft) select(pick(point) ?? box);
      else if (!isFlattened(state.draft, box)) mend(box, state.draft);
    },
  };
}

const isFlattened = (box, before) => ["width", "height"].some((side) => box[side] <= SMALLEST && box[side] < before[side]);

function rotated(box, point) {
  const angle = direction(centre(box), point) + 90;
  return { ...box, angle: Math.abs(angle) < SNAP ? 0 : angle };
}

const panning = (start) => ({
  move: (point) => pan(point.map((at, axis) => (at - start[axis]) * view.scale)),
  end() {},
});

const handleAt = (point) =>
  handles(grabbable()).find((each) => distance(each.point, point) * view.scale <= GRIP);
const pans = () => isSpaceDown || state.tool === "pan";

/** The selected box, or a proposal. Its corners are left free, since neighbours begin there. */
function movableAt(point) {
  if (grabbable() && contains(grabbable(), point)) return grabbable();
  return boxAt(point, 0, proposals().filter((box) => isInMiddle(box, point, SLACK / view.scale)));
}

function gestureAt(start, { shiftKey }) {
  if (shiftKey) return drawing(start);
  const [box, handle, movable] = [grabbable(), handleAt(start), movableAt(start)];
  if (handle?.side) return mending(box, start, (point) => stretched(box, handle.side, point));
  if (handle) return mending(box, start, (point) => rotated(box, point));
  if (movable) return mending(movable, start, (point) => moveBy(movable, start, point));
  const alike = proposals().filter(({ label }) => isSameLabel(label, currentLabel()));
  return drawing(start, boxAt(start, SLACK / view.scale, alike));
}

function cursorAt(point, { shiftKey }) {
  const handle = !shiftKey && handleAt(point);
  if (pans() || (handle && !handle.side)) return "grab";
  if (!handle) return !shiftKey && movableAt(point) ? "move" : "";
  const eighth = Math.round((direction([0, 0], handle.side) + state.selected.angle + 720) / 45);
  return `${["ew", "nwse", "ns", "nesw"][eighth % 4]}-resize`;
}

export function cancelGesture() {
  gesture = null;
  changed({ draft: null, isSettingWidth: false });
  refresh();
}

export function holdSpace(isDown) {
  isSpaceDown = isDown;
  stage.style.cursor = pans() ? "grab" : "";
}

const handlers = {
  pointerdown(event) {
    if (event.button === 2 || !event.isPrimary) return;
    stage.setPointerCapture(event.pointerId);
    if (state.isSettingWidth && state.draft) return gesture.move(pointOf(event));
    gesture = (pans() || event.button === 1 ? panning : gestureAt)(pointOf(event), event);
  },
  pointermove(event) {
    if (!gesture) stage.style.cursor = cursorAt(pointOf(event), event);
    else if (event.isPrimary) gesture.move(pointOf(event));
  },
  pointerup(event) {
    if (!gesture || event.button === 2 || !event.isPrimary) return;
    gesture = gesture.end(pointOf(event));
    if (!gesture) cancelGesture();
  },
  pointercancel: cancelGesture,
  dblclick(event) {
    const box = pick(pointOf(event));
    if (box?.kind === "proposal") accept([box]);
  },
  contextmenu(event) {
    event.preventDefault();
    const box = pick(pointOf(event));
    if (gesture) cancelGesture();
    else if (box) discard(box);
  },
  wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 33 : 1);
    zoom(Math.exp(-clamp(pixels * (event.ctrlKey ? 0.01 : 0.002), -0.5, 0.5)), onStage(event));
  },
};

for (const [name, handle] of Object.entries(handlers)) {
  const guarded = (event) => (state.saved ? handle(event) : gesture && cancelGesture());
  stage.addEventListener(name, guarded, { passive: false });
}
