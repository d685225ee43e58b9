// The labels: choosing and adding them, and the dialog that renames, merges or deletes one.

import { $, counted, html, icon, say, whenChanged } from "./dom.js";
import { addLabel, mend } from "./editing.js";
import { perform } from "./history.js";
import { isMendable } from "./stage.js";
import { changed, colourOf, currentLabel, labels, nameOf, notify, state } from "./state.js";

const dialog = $("#label-dialog");
let edited = null; // the label in the dialog

export function relabel(label) {
  mend(state.selected, { ...state.selected, label });
}

/** Chooses the label of the next box. Only a box that was selected for the purpose gets it too. */
export function chooseLabel(label) {
  if (isMendable(state.selected) && state.selectedBy === "choosing" && !state.draft) relabel(label);
  else changed({ selected: null });
  changed({ label });
}

const listOptions = (choices) => choices.map(({ ids, name }) => html("option", { value: ids[0] }, name));

function edit(label) {
  const others = labels().filter(({ name }) => name !== label.name);
  edited = label;
  say("#label-dialog h2", `${label.name} · ${counted(label.boxes, "box")}`);
  $("#rename input").value = label.name;
  $("#rename input").setCustomValidity("");
  $("#merge").hidden = !others.length;
  $("#merge select").replaceChildren(...listOptions(others));
  say("#delete button", label.boxes ? `Delete it and its ${counted(label.boxes, "box")}` : "Delete it");
  dialog.showModal();
  $("#rename input").select();
}

function remove(into, outcome) {
  const [id] = edited.ids;
  changed({ selected: null });
  perform(["labels/remove", { id, into }], ["labels/restore", { id }]);
  notify(`${edited.name} is ${outcome}. Ctrl+Z undoes that.`);
}

$("#rename input").addEventListener("input", ({ target }) => {
  const name = target.value.trim();
  const isTaken = name !== edited.name && labels().some((each) => each.name === name);
  target.setCustomValidity(isTaken ? "Another label has that name. To join the two, merge them." : "");
});
$("#rename").addEventListener("submit", () => {
  const renaming = (name) => ["labels/rename", { id: edited.ids[0], name }];
  if ($("#rename input").value !== edited.name) perform(renaming($("#rename input").value), renaming(edited.name));
});
$("#merge").addEventListener("submit", () => remove($("#merge select").value, `merged into ${nameOf($("#merge select").value)}`));
$("#delete").addEventListener("submit", () => remove(null, "deleted"));

function row(label, index, current) {
  const [{ name, boxes, ids: [id] }, title] = [label, `Rename, merge or delete ${label.name}`];
  return html("li", {},
    html("button", { class: "choose", title: name, "aria-pressed": id === current, click: () => chooseLabel(id) },
      html("span", { class: "swatch", style: { "--colour": colourOf(id) } }),
      html("span", { class: "name" }, name),
      html("span", { class: "note" }, String(boxes)),
      index < 9 && html("kbd", {}, String(index + 1))),
    html("button", { title, "aria-label": title, click: () => edit(label) }, icon("pen")));
}

const drawList = whenChanged((all, current) => {
  const hadFocus = $("#labels").contains(document.activeElement);
  $("#labels").replaceChildren(...all.map((each, index) => row(each, index, current)));
  if (hadFocus) $("#stage").focus({ preventScroll: true });
});

const scrollToCurrent = whenChanged(() => {
  const [list, chosen] = [$("#labels"), $("#labels [aria-pressed=true]")];
  if (chosen) list.scrollTop = chosen.offsetTop - (list.clientHeight - chosen.offsetHeight) / 2;
});

const drawMenus = whenChanged((choices) => {
  for (const menu of [$("#active-label select"), $("#choice select")]) menu.replaceChildren(...listOptions(choices));
});

export function drawLabels() {
  const [all, current] = [labels(), currentLabel()];
  drawList(all, current);
  scrollToCurrent(current);
  drawMenus(all.map(({ ids, name }) => ({ ids, name })));
  $("#active-label").style.visibility = all.length ? "" : "hidden"; // it keeps its place
  $("#active-label").style.setProperty("--colour", colourOf(current));
  for (const [menu, id] of [["#active-label select", current], ["#choice select", state.selected?.label]]) {
    const index = all.findIndex(({ ids }) => ids.includes(id));
    if ($(menu).selectedIndex !== index) $(menu).selectedIndex = index;
  }
}

$("#active-label select").addEventListener("change", ({ target }) => changed({ label: target.value, selected: null }));
$("#choice select").addEventListener("change", ({ target }) => relabel(target.value));
$("#new-label").addEventListener("submit", (event) => {
  event.preventDefault();
  addLabel($("#new-label input").value);
  changed({ selected: null });
  event.target.reset();
  $("#stage").focus({ preventScroll: true });
});
