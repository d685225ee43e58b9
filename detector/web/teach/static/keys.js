// The keyboard. Tab is left to move the focus; help.js tells the user of the rest.

import { run } from "./commands.js";
import { $ } from "./dom.js";
import { holdSpace } from "./pointer.js";
import { labels } from "./state.js";

const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PLAIN = {
  u: ["uprightTool"], t: ["rotatedTool"], h: ["panTool"], b: ["newBox"],
  n: ["select", 1], p: ["select", -1], Escape: ["deselect"],
  a: ["accept"], x: ["reject"], Delete: ["reject"], Backspace: ["reject"],
  q: ["turn", -2], e: ["turn", 2], f: ["reach", -1], m: ["reach", 1],
  Enter: ["finishByKey"], r: ["reopen"], g: ["suggested"], PageUp: ["previousImage"], PageDown: ["nextImage"],
  "+": ["zoomIn"], "=": ["zoomIn"], "-": ["zoomOut"], 0: ["fit"], "?": ["help"],
};
const SHIFTED = { a: ["acceptAll"], x: ["rejectAll"], q: ["turn", -15], e: ["turn", 15] };
const ONCE = ["finishByKey", "accept", "reject", "newBox"]; // a key that is held down must not repeat them

function findCommand({ key: typed, code, shiftKey, ctrlKey, metaKey, altKey }) {
  const key = typed.length === 1 ? typed.toLowerCase() : typed;
  if (altKey) return null;
  if (ctrlKey || metaKey) return { z: [shiftKey ? "redo" : "undo"], y: ["redo"] }[key];
  if (key in WAYS) return [shiftKey ? "resize" : "move", WAYS[key]];
  // A digit is found by its place on the keyboard, since Shift makes it another character.
  const label = labels()[(/^Digit\d$/.test(code) ? code.at(-1) : key) - 1];
  const isRelabelling = shiftKey && !/\d/.test(key); // some layouts need Shift for a digit
  return (shiftKey && SHIFTED[key]) || PLAIN[key] || (label && [isRelabelling ? "relabel" : "chooseLabel", label.ids[0]]);
}

/** Whether the focused control has its own use for the key. */
function isTaken({ key, target }) {
  if ($("dialog[open]") || target.matches("input:not([type]), select")) return true;
  if (target.matches("input")) return key === " " || key in WAYS;
  return target.matches("button, summary") && [" ", "Enter"].includes(key);
}

document.addEventListener("keydown", (event) => {
  if (isTaken(event)) return;
  const command = findCommand(event);
  if (event.key === " ") holdSpace(true);
  else if (!command) return;
  else if (!(event.repeat && ONCE.includes(command[0]))) run(...command);
  event.preventDefault();
});
document.addEventListener("keyup", ({ key }) => key === " " && holdSpace(false));
window.addEventListener("blur", () => holdSpace(false));
