// Starts the page.

import { connect, get } from "./api.js";
import { drawBars } from "./bars.js";
import { $, say } from "./dom.js";
import { showHelp } from "./help.js";
import { drawImages } from "./images.js";
import "./keys.js";
import { drawLabels } from "./labels.js";
import { drawModel } from "./model.js";
import { drawStage } from "./stage.js";
import { changed, onChange } from "./state.js";
import { keepInStep, open } from "./sync.js";

/** The one in the address, as after a reload; or else the first that is not done. */
function firstImage({ images }, overview) {
  const done = new Set(overview.images.filter(({ state }) => state === "done").map(({ name }) => name));
  const asked = images.find((name) => `#${encodeURIComponent(name)}` === location.hash);
  return asked ?? images.find((name) => !done.has(name)) ?? images[0];
}

async function start() {
  const folder = await connect();
  const overview = await get("overview");
  document.title = `${folder.name} · detector teach`;
  say("#folder-name", folder.name);
  say("#marks-file", folder.marks_file);
  say("#model-file", folder.model_file);
  $("#deep").hidden = !folder.offers_deep;
  changed({ folder, overview });
  open(firstImage(folder, overview));
  [drawStage, drawBars, drawImages, drawLabels, drawModel].forEach(onChange);
  $("#stage").focus({ preventScroll: true });
  if (folder.is_new) showHelp(true);
  keepInStep();
}

start().catch((error) => say("#problem", error.message, true));
