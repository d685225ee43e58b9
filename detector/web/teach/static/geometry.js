// A box is {x, y, width, height} in the image's pixels, rotated clockwise about its centre by `angle`.

const RADIANS = Math.PI / 180;
export const SMALLEST = 2; // pixels

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const centre = (box) => [box.x + box.width / 2, box.y + box.height / 2];
export const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
export const direction = ([x1, y1], [x2, y2]) => Math.atan2(y2 - y1, x2 - x1) / RADIANS;

function turn([x, y], degrees) {
  const [cos, sin] = [Math.cos(degrees * RADIANS), Math.sin(degrees * RADIANS)];
  return [x * cos - y * sin, x * sin + y * cos];
}

/** From the image to the box's own axes, measured from its centre. */
export function toBox(box, [x, y]) {
  const [cx, cy] = centre(box);
  return turn([x - cx, y - cy], -box.angle);
}

export function fromBox(box, point) {
  const [[cx, cy], [x, y]] = [centre(box), turn(point, box.angle)];
  return [cx + x, cy + y];
}

export const around = ([cx, cy], width, height, angle = 0) =>
  ({ x: cx - width / 2, y: cy - height / 2, width, height, angle });

/** A place on its outline: each of `side` is -1, 0 or 1. */
export const pointOn = (box, [sx, sy]) => fromBox(box, [(sx * box.width) / 2, (sy * box.height) / 2]);

export const corners = (box) => [[-1, -1], [1, -1], [1, 1], [-1, 1]].map((side) => pointOn(box, side));

export const between = ([x1, y1], [x2, y2]) =>
  around([(x1 + x2) / 2, (y1 + y2) / 2], Math.abs(x2 - x1), Math.abs(y2 - y1));

export function enclosing(box) {
  const [xs, ys] = [0, 1].map((axis) => corners(box).map((point) => point[axis]));
  return between([Math.min(...xs), Math.min(...ys)], [Math.max(...xs), Math.max(...ys)]);
}

/** Along the line from `start` to `end`, and as thick as reaches `side`. */
export function along(start, end, side) {
  const line = around(centre(between(start, end)), distance(start, end), 0, direction(start, end));
  return around(centre(line), line.width, 2 * Math.abs(toBox(line, side)[1]), line.angle);
}

export function contains(box, point, slack = 0) {
  const [x, y] = toBox(box, point);
  return Math.abs(x) <= box.width / 2 + slack && Math.abs(y) <= box.height / 2 + slack;
}

/** With one edge or corner brought to `point`. The opposite one stays. */
export function stretched(box, side, point) {
  const [target, size] = [toBox(box, point), [box.width, box.height]];
  const wanted = size.map((old, axis) =>
    side[axis] ? Math.max(side[axis] * target[axis] + old / 2, SMALLEST) : old);
  const shift = size.map((old, axis) => (side[axis] * (wanted[axis] - old)) / 2);
  return { ...box, ...around(fromBox(box, shift), ...wanted, box.angle) };
}

export const shifted = (box, [dx, dy]) => ({ ...box, x: box.x + dx, y: box.y + dy });

export const grown = (box, [dx, dy]) => ({
  ...box,
  ...around(centre(box), Math.max(box.width + dx, SMALLEST), Math.max(box.height + dy, SMALLEST), box.angle),
});

/** As it is saved: rounded, and with its centre in the image. */
export function settled(box, [width, height]) {
  const [cx, cy] = centre(box);
  const inside = shifted(box, [clamp(cx, 1, width - 1) - cx, clamp(cy, 1, height - 1) - cy]);
  inside.angle -= 360 * Math.round(inside.angle / 360);
  for (const name of ["x", "y", "width", "height", "angle"]) {
    inside[name] = Math.round(inside[name] * 100) / 100;
  }
  return inside;
}

/** Tells boxes apart by place and kind, whatever their labels. */
export const placeOf = ({ x, y, width, height, angle, kind }) => [x, y, width, height, angle, kind].join();

/** The IoU of the upright boxes around two boxes. */
export function overlap(first, second) {
  const [a, b] = [first, second].map((box) => (box.angle ? enclosing(box) : box));
  const shared = (start, side) =>
    Math.max(Math.min(a[start] + a[side], b[start] + b[side]) - Math.max(a[start], b[start]), 0);
  const area = shared("x", "width") * shared("y", "height");
  return area / (a.width * a.height + b.width * b.height - area);
}

/** Whether a point lies in the ellipse that fits in a box, after `inset` is taken off each side. */
export function isInMiddle(box, point, inset) {
  const [x, y] = toBox(box, point);
  const [a, b] = [box.width, box.height].map((side) => Math.max(side / 2 - inset, side / 4));
  return Math.hypot(x / a, y / b) <= 1;
}
