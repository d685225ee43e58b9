// Draws the image, its boxes, and the handles of the selected one.

import { $, say, svg, whenChanged } from "./dom.js";
import { clamp, corners, fromBox, pointOn } from "./geometry.js";
import { colourOf, everything, nameOf, state } from "./state.js";
import { imageSize, stageSize, toStage, view } from "./viewport.js";

const STEM = 22; // pixels of the screen, from a box to the handle that turns it
const ROOMY = 36; // a side shorter than this has no handle in its middle
const FAINT = 0.4; // the score under which a proposal is drawn more lightly
const CORNERS = [[-1, -1], [1, -1], [1, 1], [-1, 1]];

export const isMendable = (box) => Boolean(box) && box.kind !== "rejected";

/** A box that was only just drawn ignores the pointer, since the next one often begins beside or inside it. */
export const grabbable = () => (state.selectedBy !== "drawing" && isMendable(state.selected) ? state.selected : null);

/** Each has a `point` in the image, and a `side` unless it is the one that turns the box. */
export function handles(box) {
  if (!isMendable(box)) return [];
  const sides = [
    ...CORNERS,
    ...(box.width * view.scale > ROOMY ? [[0, -1], [0, 1]] : []),
    ...(box.height * view.scale > ROOMY ? [[-1, 0], [1, 0]] : []),
  ];
  return [
    ...sides.map((side) => ({ side, point: pointOn(box, side) })),
    { point: fromBox(box, [0, -box.height / 2 - STEM / view.scale]) },
  ];
}

function outline(box, ...classes) {
  const [a, b, c, d] = corners(box);
  const path = `M${a}L${b}L${c}L${d}Z${box.kind === "rejected" ? `L${c}M${b}L${d}` : ""}`;
  const style = ["rejected", "ignored", "earlier"].includes(box.kind) ? {} : { "--colour": colourOf(box.label) };
  if (box.score < FAINT) classes.push("faint");
  const lines = ["casing", "line"].map((name) => svg("path", { class: name, d: path }));
  return svg("g", { class: ["box", box.kind, ...classes].join(" "), style }, ...lines);
}

function handleShape({ side, point: [cx, cy] }) {
  const r = (side ? 3.5 : 5) / view.scale;
  if (!side) return svg("circle", { class: "handle", cx, cy, r });
  return svg("rect", { class: "handle", x: cx - r, y: cy - r, width: 2 * r, height: 2 * r });
}

const drawBoxes = whenChanged((boxes) => $("#boxes").replaceChildren(...boxes.map((box) => outline(box))));

function drawOverlay() {
  const box = state.draft ?? state.selected;
  if (!box || box.kind === "draft") return $("#overlay").replaceChildren(...(box ? [outline(box)] : []));
  if (!state.draft && state.selectedBy === "drawing") return $("#overlay").replaceChildren(outline(box, "latest"));
  const grips = handles(box);
  const stem = grips.slice(-1).map(({ point }) =>
    svg("path", { class: "stem", d: `M${pointOn(box, [0, -1])}L${point}` }));
  $("#overlay").replaceChildren(outline(box, "selected"), ...stem, ...grips.map(handleShape));
}

function describeDetails({ kind, label, score, angle }) {
  if (kind === "rejected") return label ? `Not ${nameOf(label)}` : "Rejected";
  const remark = { proposal: `${Math.round(100 * score)}%`, ignored: "ignored" }[kind];
  return [remark, angle && `${Math.round(angle)}°`].filter(Boolean).join(" · ");
}

export const describe = (box) => `${nameOf(box.label)} ${describeDetails(box)}`;

/** The boxes of the photograph that had this name before. */
function listEarlierBoxes() {
  const { boxes = [], scale } = state.saved?.earlier ?? {};
  return boxes.map(({ x, y, width, height, angle }) =>
    ({ x: x * scale, y: y * scale, width: width * scale, height: height * scale, angle, kind: "earlier" }));
}

/** Under the selected box, or over it where there is no room. */
function drawChoice() {
  const [box, choice] = [state.selected, $("#choice")];
  // Not for a box that was only just drawn: it would lie where the next one begins.
  choice.hidden = !box || Boolean(state.draft) || state.selectedBy === "drawing";
  if (choice.hidden) return;
  say("#choice-text", describeDetails(box), true);
  $("#choice select").hidden = !isMendable(box);
  $("#choice .yes").hidden = box.kind !== "proposal";
  const points = [...corners(box), ...handles(box).map(({ point }) => point)].map(toStage);
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = stageSize().map((side, axis) => side - [choice.offsetWidth, choice.offsetHeight][axis] - 4);
  const [below, above] = [Math.max(...ys) + 10, Math.min(...ys) - 10 - choice.offsetHeight];
  choice.style.left = `${clamp((Math.min(...xs) + Math.max(...xs) - choice.offsetWidth) / 2, 4, left)}px`;
  choice.style.top = `${clamp(below <= top ? below : above, 4, top)}px`;
}

export function drawStage() {
  const [picture, transform] = [$("#picture"), `matrix(${view.scale},0,0,${view.scale},${view.x},${view.y})`];
  picture.hidden = !state.saved;
  $("#fault").hidden = !state.fault;
  say("#fault p", state.fault?.message ?? "");
  if (state.saved) {
    const [width, height] = imageSize().map((side) => `${side}px`);
    Object.assign(picture.style, { width, height, transform });
    picture.classList.toggle("enlarged", view.scale > 6);
  }
  for (const layer of ["#boxes", "#overlay"]) $(layer).setAttribute("transform", transform);
  const others = everything().filter(({ id }) => id !== state.selected?.id);
  drawBoxes([...others, ...listEarlierBoxes()], state.overview.labels);
  drawOverlay();
  drawChoice();
}
