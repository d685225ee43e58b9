// The bars around the stage: what can be done now, what to do next, and whether all is saved.

import { hasSeenAll } from "./attention.js";
import { can } from "./commands.js";
import { $, counted, fileName, say, whenChanged } from "./dom.js";
import { describe } from "./stage.js";
import { changed, currentLabel, labels, marks, nameOf, proposals, state } from "./state.js";
import { awaitsProposals } from "./sync.js";
import { view } from "./viewport.js";

function hint() {
  const [{ boxes, done }, count, { selected, status }] = [marks(), proposals().length, state];
  if (state.fault) return "It is left out of training. Go on with another image.";
  if (!state.saved) return "Opening…";
  if (state.isSettingWidth) return "Move aside to set the width, and click.";
  if (selected?.kind === "proposal") return `${describe(selected)}: A accepts it, X rejects it, and dragging mends it.`;
  if (state.draft) return "Let go to keep it. Esc drops it.";
  if (done) return "This image is done: whatever has no box is learned as background.";
  if (state.saved.unchecked.length) {
    return `This image was finished before there was ${state.saved.unchecked.join(" or ")}. Mark any, and finish it again.`;
  }
  if (count) return `${counted(count, "proposal")}. Right-click the wrong ones, draw what is missing (with Shift, inside a proposal), then press Enter.`;
  if (awaitsProposals()) return "Looking for objects…";
  if (boxes.length && !status?.model && !status?.error) return "Learning from your marks. Draw some more meanwhile.";
  if (boxes.length) return "Draw any that are missing. Once every object has a box, press Enter.";
  if (state.tool === "rotated") return `Drag along one ${nameOf(currentLabel())} from end to end, then set its width.`;
  return status?.model
    ? "Nothing is proposed here. Draw any objects, then press Enter."
    : `Drag a box closely around one ${nameOf(currentLabel())}.`;
}

/** How to correct the box that has just been made, which no longer reacts as a selected one does. */
function afterthought() {
  if (!state.selected || state.selectedBy === "choosing") return "";
  const keys = labels().length > 1 ? " A digit chooses the next label; with Shift, it relabels this box." : "";
  return `${state.selectedBy === "drawing" ? " Click a box to adjust it." : ""}${keys}`;
}

const drawName = whenChanged((name) => $("#image-name").replaceChildren(fileName(name)));

function drawSaving() {
  const problem = state.unsaved ?? state.offline;
  const kind = state.unsaved ? "failed" : state.pending.length ? "saving" : state.offline ? "offline" : "saved";
  const failed = `${counted(state.pending.length, "change")} not saved`;
  const saved = state.refusals.length ? `Saved, but for ${counted(state.refusals.length, "change")}` : "All saved";
  const texts = { failed, saved, saving: "Saving…", offline: "Cannot save now" };
  $("#saving").dataset.state = kind;
  say("#saving", texts[kind]);
  say("#problem", problem ?? "", true);
  say("#notice", state.notice ?? "", true);
}

export function drawBars() {
  for (const button of document.querySelectorAll("[data-do]")) {
    button.disabled = !can(button.dataset.do);
    if (button.dataset.tool) button.ariaPressed = button.dataset.tool === state.tool;
  }
  const [{ boxes, done }, count] = [marks(), proposals().length];
  $("[data-do=reopen]").hidden = !done;
  $("[data-do=acceptAll]").hidden = $("[data-do=rejectAll]").hidden = done;
  say("[data-do=finish] span", done ? "Next image" : count ? `Accept ${count} and finish` : boxes.length ? "Finish image" : "No objects here");
  $("[data-do=finish]").dataset.ready = done || hasSeenAll();
  $("#reach input").value = state.reach;
  say("#zoom", `${Math.round(100 * view.scale)}%`);
  drawName(state.name);
  say("#hint", hint() + afterthought());
  $("#hint").title = $("#hint").textContent;
  drawSaving();
}

$("#reach input").addEventListener("input", ({ target }) => changed({ reach: +target.value, selected: null }));
window.addEventListener("beforeunload", (event) => state.pending.length && event.preventDefault());
