// Starts the page.

import { get } from "./api.js";
import { awaitGlance, noteProposalsInSight } from "./attention.js";
import { drawBars } from "./bars.js";
import { $, say } from "./dom.js";
import { drawEnding } from "./ending.js";
import { showHelp } from "./help.js";
import { drawImages } from "./images.js";
import "./keys.js";
import { drawLabels } from "./labels.js";
import { drawModel } from "./model.js";
import { drawNotices } from "./notices.js";
import { drawStage } from "./stage.js";
import { changed, onChange } from "./state.js";
import { ask, keepInStep, open } from "./sync.js";

/** The one in the address, as after a reload; or else the first that is not done. */
function firstImage({ images }, overview) {
  const done = new Set(overview.images.filter(({ state }) => state === "done").map(({ name }) => name));
  const asked = images.find((name) => `#${encodeURIComponent(name)}` === location.hash);
  return asked ?? images.find((name) => !done.has(name)) ?? images[0];
}

async function start() {
  const [folder, overview] = await Promise.all([get("folder"), get("overview")]);
  document.title = `${folder.name} · detector teach`;
  say("#folder-name", folder.name);
  changed({ folder, overview });
  const opening = open(firstImage(folder, overview));
  [drawNotices, drawLabels, drawStage, noteProposalsInSight, drawBars, drawImages, drawModel, drawEnding].forEach(onChange);
  $("#stage").focus({ preventScroll: true });
  if (folder.is_new) showHelp(true);
  keepInStep();
  await opening;
  // Whoever comes back to this window may have added or moved files meanwhile.
  window.addEventListener("focus", () => ask("rescan"));
  ask("rescan");
}

for (const dialog of document.querySelectorAll("dialog")) {
  // The Enter that closes a dialog is often followed by another, before the `close` event arrives.
  dialog.addEventListener("submit", awaitGlance);
  dialog.addEventListener("close", () => (awaitGlance(), $("#stage").focus({ preventScroll: true })));
}

start().catch((error) => say("#problem", error.message, true));
