// The dialog for the end of teaching: the verdict on the model, and the commands that use it.

import { $, counted, say } from "./dom.js";
import { state } from "./state.js";

export function showEnding() {
  $("#ending").showModal();
}

export function drawEnding() {
  const { status, overview, folder } = state;
  if (!status) return;
  const done = overview.images.filter((each) => each.state === "done").length;
  const progress = done === folder.images.length ? "Every image is done" : `${done} of ${counted(folder.images.length, "image")} done`;
  say("#ending h2", progress);
  say("#marks-file", status.files.marks);
  say("#model-file", status.files.model);
  say("#detect-command code", status.files.detect);
  say("#train-command code", status.files.train);
  say("#model-state", status.model?.is_saved ? "Model, saved" : "Model, not saved yet");
  $("#commands").hidden = !status.model;
  $("#no-model").hidden = Boolean(status.model);
}

for (const button of document.querySelectorAll(".command button")) {
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    getSelection().selectAllChildren(code);
    button.textContent = await navigator.clipboard.writeText(code.textContent).then(() => "Copied", () => "Press Ctrl+C");
    setTimeout(() => (button.textContent = "Copy"), 3000);
  });
}
