// The list of labels: choosing, adding, renaming and removing them.

import { $, html, icon, whenChanged } from "./dom.js";
import { forgetHistory, mend } from "./editing.js";
import { keyOf } from "./geometry.js";
import { isMendable } from "./stage.js";
import { changed, colourOf, currentLabel, state } from "./state.js";
import { ask } from "./sync.js";

let renaming = null;

/** A box that was only just drawn keeps its label: the new one is for the next box. */
export function chooseLabel(label) {
  const box = state.selected;
  if (isMendable(box) && keyOf(box) !== state.drawn && !state.draft) mend(box, { ...box, label });
  else changed({ selected: null });
  changed({ label });
}

export async function addLabel(label) {
  const overview = await ask("labels/add", { label });
  const added = overview?.labels.find(({ name }) => name === label.trim()) ?? overview?.labels.at(-1);
  if (added) changed({ overview, label: added.name });
}

async function alter(path, body) {
  const overview = await ask(path, body);
  if (!overview) return;
  forgetHistory(); // its boxes have the old name
  changed({ overview, selected: null, proposals: [] });
  if (state.label === body.label) changed({ label: body.to?.trim() });
}

function setRenaming(label) {
  renaming = label;
  changed();
}

function renamingRow(label) {
  const stop = () => renaming === label && setRenaming(null);
  const input = html("input", {
    value: label, maxlength: 100, required: "", "aria-label": `New name for ${label}`,
    blur: stop,
    keydown: ({ key }) => key === "Escape" && $("#stage").focus(),
  });
  const submit = (event) => {
    event.preventDefault();
    alter("labels/rename", { label, to: input.value });
    $("#stage").focus();
  };
  return html("li", {}, html("form", { submit }, input));
}

function row({ name, boxes }, index, current) {
  const tool = (title, picture, click) => html("button", { title, "aria-label": title, click }, icon(picture));
  return html("li", {},
    html("button", { class: "choose", title: name, "aria-pressed": name === current, click: () => chooseLabel(name) },
      html("span", { class: "swatch", style: { "--colour": colourOf(name) } }),
      html("span", { class: "name" }, name),
      html("span", { class: "note" }, String(boxes)),
      index < 9 && html("kbd", {}, String(index + 1))),
    !boxes && tool(`Remove ${name}`, "cross", () => alter("labels/remove", { label: name })),
    tool(`Rename ${name}`, "pen", () => setRenaming(name)));
}

const draw = whenChanged((labels, current, renamed) => {
  const hadFocus = $("#labels").contains(document.activeElement);
  const rows = labels.map((each, index) => (each.name === renamed ? renamingRow(renamed) : row(each, index, current)));
  $("#labels").replaceChildren(...rows);
  const input = $("#labels input");
  (input ?? (hadFocus ? $("#stage") : null))?.focus({ preventScroll: true });
  input?.select();
});

export const drawLabels = () => draw(state.overview.labels, currentLabel(), renaming);

$("#new-label").addEventListener("submit", (event) => {
  event.preventDefault();
  addLabel($("#new-label input").value);
  event.target.reset();
  $("#stage").focus({ preventScroll: true });
});
