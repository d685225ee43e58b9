// Zoom and pan: where the image lies on the stage.

import { $ } from "./dom.js";
import { centre, clamp, corners } from "./geometry.js";
import { changed, state } from "./state.js";

const MARGIN = 16; // pixels of the screen
const MOST_ZOOM = 32;

export const view = { scale: 1, x: 0, y: 0 };
let isFitted = true;

export const stageSize = () => [$("#stage").clientWidth, $("#stage").clientHeight];
export const toStage = ([x, y]) => [x * view.scale + view.x, y * view.scale + view.y];
export const toImage = ([x, y]) => [(x - view.x) / view.scale, (y - view.y) / view.scale];
export const imageSize = () => state.saved.photo.size;
export const middle = () => stageSize().map((side) => side / 2);

const fittingScale = () =>
  Math.min(...stageSize().map((side, axis) => Math.max(side - 2 * MARGIN, 1) / imageSize()[axis]));

/** Some of the image always stays in sight. */
function place(scale, position) {
  const [x, y] = stageSize().map((side, axis) =>
    clamp(position[axis], 4 * MARGIN - scale * imageSize()[axis], side - 4 * MARGIN));
  Object.assign(view, { scale, x, y });
  isFitted = false;
  changed();
}

export function fit() {
  const scale = fittingScale();
  place(scale, middle().map((half, axis) => half - (scale * imageSize()[axis]) / 2));
  isFitted = true;
}

export function zoom(factor, about = middle()) {
  const scale = clamp(view.scale * factor, fittingScale() / 2, Math.max(MOST_ZOOM, fittingScale()));
  const point = toImage(about);
  place(scale, about.map((at, axis) => at - scale * point[axis]));
}

export const pan = ([dx, dy]) => place(view.scale, [view.x + dx, view.y + dy]);

export const isInSight = (point) => isFitted || toStage(point).every((at, axis) => at >= 0 && at <= stageSize()[axis]);

export function reveal(box) {
  if (!corners(box).every(isInSight)) {
    pan(toStage(centre(box)).map((at, axis) => middle()[axis] - at));
  }
}

new ResizeObserver(() => state.saved && isFitted && fit()).observe($("#stage"));
