// The dialog that explains the page: on first opening, and on request.

import { $, html, say } from "./dom.js";
import { addLabel } from "./editing.js";
import { labels } from "./state.js";

const GUIDE = [
  ["Drag, or B", "Draw a box. B puts one in the middle"],
  ["Shift+drag", "Draw a box, even inside a proposal or the selected box"],
  ["U, T, H", "Upright boxes, rotated boxes, or pan. For a rotated box, drag along it, move aside, and click"],
  ["Click, or N and P", "Select a box: the next, or the previous"],
  ["Double-click, or A", "Accept a proposal. Shift+A accepts all"],
  ["Right-click, X, Delete", "Reject a proposal, or remove a box. Backspace does too. Shift+X rejects all"],
  ["Drag a proposal", "Move it, which accepts it"],
  ["Drag, or arrows", "Move the selected box"],
  ["Handles, or Shift+arrows", "Resize it"],
  ["Round handle, or Q and E", "Rotate it. With Shift, the keys go further"],
  ["1 to 9", "Choose the label of the next box, and of a box that you have just selected"],
  ["Shift+1 to 9", "Relabel the box that you have just drawn or mended"],
  ["The pen beside a label", "Rename, merge or delete the label"],
  ["F and M", "Fewer or more proposals"],
  ["Enter", "Accept the proposals, finish the image, and go on. What has no box is then background"],
  ["R", "Reopen a finished image"],
  ["G, Page Up, Page Down", "The most useful image, the previous, the next"],
  ["Wheel, or +, − and 0", "Zoom. To pan, drag with Space or the middle button, or use the arrows"],
  ["Ctrl+Z, Ctrl+Shift+Z", "Undo, redo. Ctrl+Y also redoes. On a Mac, use ⌘"],
  ["Esc", "Select nothing, or drop the box that is being drawn"],
  ["?", "This help"],
];

const dialog = $("#help");
const input = $("#first-label input");

$("#keys dl").append(...GUIDE.flatMap(([keys, effect]) => [html("dt", {}, keys), html("dd", {}, effect)]));

export function showHelp(isFirst) {
  const needsLabel = !labels().length;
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
