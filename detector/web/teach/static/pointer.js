// The mouse, pen or finger on the stage. A gesture has `move` and `end`, which take a point of the image.

import { $ } from "./dom.js";
import { accept, add, boxAt, discard, mend, select } from "./editing.js";
import {
  along, between, centre, clamp, contains, direction, distance, shifted, stretched,
} from "./geometry.js";
import { handles, isMendable } from "./stage.js";
import { changed, currentLabel, state } from "./state.js";
import { refresh } from "./sync.js";
import { pan, toImage, view, zoom } from "./viewport.js";

const SLACK = 4; // pixels of the screen: a shorter drag is a click, and a thinner box is a slip
const GRIP = 7; // how near to a handle counts as on it
const SNAP = 2; // degrees from upright

const stage = $("#stage");
let gesture = null;
let isSpaceDown = false;

function onStage({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

const pointOf = (event) => toImage(onStage(event));
const inImage = (point) => point.map((at, axis) => clamp(at, 0, state.saved.size[axis]));
const isDrag = (start, end) => distance(start, end) * view.scale > SLACK;
const pick = (point) => boxAt(point, SLACK / view.scale);
const draft = (box) => changed({ draft: { ...box, kind: "draft", label: currentLabel() }, selected: null });

function keepDraft() {
  const box = state.draft;
  if (Math.min(box.width, box.height) * view.scale > SLACK) add(box);
}

function drawing(start) {
  const from = inImage(start);
  return {
    move(point) {
      if (!state.draft && !isDrag(start, point)) return;
      const to = inImage(point);
      draft(state.tool === "turned" ? along(from, to, to) : between(from, to));
    },
    end(point) {
      if (!state.draft) return select(pick(point));
      return state.tool === "turned" ? widening(from, inImage(point)) : keepDraft();
    },
  };
}

/** The second step of a turned box, which lasts until the next click. */
function widening(start, end) {
  changed({ isSettingWidth: true });
  return { move: (point) => draft(along(start, end, point)), end: keepDraft };
}

function mending(box, start, change) {
  return {
    move(point) {
      if (state.draft || isDrag(start, point)) changed({ draft: change(point) });
    },
    end: (point) => (state.draft ? mend(box, state.draft) : select(pick(point) ?? box)),
  };
}

function turned(box, point) {
  const angle = direction(centre(box), point) + 90;
  return { ...box, angle: Math.abs(angle) < SNAP ? 0 : angle };
}

const panning = (start) => ({
  move: (point) => pan(point.map((at, axis) => (at - start[axis]) * view.scale)),
  end() {},
});

const handleAt = (point) =>
  handles(state.selected).find((each) => distance(each.point, point) * view.scale <= GRIP);
const isOnSelected = (point) => isMendable(state.selected) && contains(state.selected, point);
const pans = () => isSpaceDown || state.tool === "pan";

function gestureAt(start) {
  const [box, handle] = [state.selected, handleAt(start)];
  if (handle?.side) return mending(box, start, (point) => stretched(box, handle.side, point));
  if (handle) return mending(box, start, (point) => turned(box, point));
  if (!isOnSelected(start)) return drawing(start);
  return mending(box, start, ([x, y]) => shifted(box, [x - start[0], y - start[1]]));
}

function cursorAt(point) {
  const handle = handleAt(point);
  if (pans() || (handle && !handle.side)) return "grab";
  if (!handle) return isOnSelected(point) ? "move" : "";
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
    gesture = (pans() || event.button === 1 ? panning : gestureAt)(pointOf(event));
  },
  pointermove(event) {
    if (!gesture) stage.style.cursor = cursorAt(pointOf(event));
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
