// The dialog that explains the page: on first opening, and on request.

import { $, html, say } from "./dom.js";
import { addLabel } from "./labels.js";
import { state } from "./state.js";

const GUIDE = [
  ["Drag, or B", "Draw a box. B puts one in the middle"],
  ["U, T, H", "Upright boxes, turned boxes, or pan"],
  ["Click, or N and P", "Select a box: the next, or the previous"],
  ["Double-click, or A", "Accept a proposal. Shift+A accepts all"],
  ["Right-click, or X", "Reject a proposal, or remove a box. Shift+X rejects all"],
  ["Handles, or arrows", "Move the selected box. With Shift, the arrows resize it"],
  ["Q and E", "Turn it. With Shift, further"],
  ["1 to 9", "Choose a label, also for a selected proposal or box"],
  ["F and M", "Fewer or more proposals"],
  ["Enter", "Accept the proposals, finish the image, and go on"],
  ["G, Page Up, Page Down", "The most useful image, the previous, the next"],
  ["Wheel, or +, − and 0", "Zoom. To pan, drag with Space or the middle button, or use the arrows"],
  ["Ctrl+Z, Ctrl+Shift+Z", "Undo, redo"],
  ["Esc", "Select nothing, or drop the box that is being drawn"],
];

const dialog = $("#help");
const input = $("#first-label input");

$("#keys dl").append(...GUIDE.flatMap(([keys, effect]) => [html("dt", {}, keys), html("dd", {}, effect)]));

export function showHelp(isFirst) {
  const needsLabel = !state.overview.labels.length;
  $("#first-label").hidden = !needsLabel;
  $("#keys").open = !isFirst;
  say("#help .primary", isFirst ? "Start" : "Close");
  dialog.showModal();
  (needsLabel ? input : $("#help .primary")).focus({ preventScroll: true });
}

dialog.addEventListener("submit", () => {
  if (input.value.trim()) addLabel(input.value);
  input.value = "";
});
dialog.addEventListener("close", () => $("#stage").focus({ preventScroll: true }));
