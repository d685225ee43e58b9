// The bars around the stage: what can be done now, what to do next, and whether all is saved.

import { can } from "./commands.js";
import { $, counted, say } from "./dom.js";
import { describe } from "./stage.js";
import { changed, currentLabel, marks, proposals, state } from "./state.js";
import { awaitsProposals } from "./sync.js";
import { view } from "./viewport.js";

function hint() {
  const [{ boxes, done }, count, { selected, status }] = [marks(), proposals().length, state];
  if (state.fault) return "It is left out of training. Go on with another image.";
  if (!state.saved) return "Opening…";
  if (state.isSettingWidth) return "Move aside to set the width, and click.";
  if (selected?.kind === "proposal") return `${describe(selected)}: A accepts it, X rejects it, and dragging mends it.`;
  if (done) return "This image is done: whatever has no box is learned as background.";
  if (state.saved.unchecked.length) {
    return `This image was finished before there was ${state.saved.unchecked.join(" or ")}. Mark any, and finish it again.`;
  }
  if (count) return `${counted(count, "proposal")}. Right-click the wrong ones, draw what is missing, then press Enter.`;
  if (awaitsProposals()) return "Looking for objects…";
  if (boxes.length && !status?.model && !status?.error) return "Learning from your marks. Draw some more meanwhile.";
  if (boxes.length) return "Draw any that are missing. Once every object has a box, press Enter.";
  if (state.tool === "turned") return `Drag along a ${currentLabel()} from end to end, then set its width.`;
  return status?.model
    ? "Nothing is proposed here. Draw any objects, then press Enter."
    : `Drag a box closely around one ${currentLabel()}.`;
}

function drawSaving() {
  const problem = state.unsaved ?? state.offline;
  const kind = state.unsaved ? "failed" : state.pending.length ? "saving" : "saved";
  const texts = { failed: `${counted(state.pending.length, "change")} not saved`, saving: "Saving…", saved: "All saved" };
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
  const [{ done }, count] = [marks(), proposals().length];
  $("[data-do=reopen]").hidden = !done;
  $("[data-do=acceptAll]").hidden = $("[data-do=rejectAll]").hidden = done;
  say("[data-do=finish] span", done ? "Next image" : count ? `Accept ${count} and finish` : "Finish image");
  $("#reach input").value = state.reach;
  say("#zoom", `${Math.round(100 * view.scale)}%`);
  say("#image-name", state.name);
  say("#hint", hint());
  $("#hint").title = $("#hint").textContent;
  drawSaving();
}

$("#reach input").addEventListener("input", ({ target }) => changed({ reach: +target.value, selected: null }));
window.addEventListener("beforeunload", (event) => state.pending.length && event.preventDefault());
