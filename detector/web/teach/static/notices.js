// What has happened to the files, and the marks that have lost their photograph.

import { $, counted, fileName, html, say, whenChanged } from "./dom.js";
import { changed, state } from "./state.js";
import { open, send } from "./sync.js";

const dismissed = new Set();
let doomed = null; // the keys that a second click will discard

const button = (text, click) => html("button", { type: "button", click }, text);
const adopt = (keys) => send("unmatched/adopt", { keys });

function listNotices() {
  const { status, overview: { unmatched }, saved } = state;
  const notices = (status?.notices ?? []).map((text, at) => ({ text, key: `${at} ${text}` }));
  if (status?.importable) {
    const text = `The folder has new annotations of ${counted(status.importable, "image")}.`;
    notices.push({ text, action: "Copy them into the marks", run: () => send("import", {}) });
  }
  if (saved?.earlier) {
    const text = "This is not the photograph that was marked under this name. The old boxes are dotted, and are not learned.";
    notices.push({ text, key: saved.earlier.key, action: "They fit: use them", run: () => adopt([saved.earlier.key]) });
  } else if (unmatched.length) {
    const text = `The marks of ${counted(unmatched.length, "image")} have no photograph, and are not learned.`;
    notices.push({ text, action: "Show", run: showUnmatched });
  }
  const refusals = state.refusals.map((text, at) => ({ text, key: `${at} ${text}`, isLoss: true }));
  return [...refusals, ...notices].map((each) => ({ key: each.text, ...each })).filter(({ key }) => !dismissed.has(key));
}

const drawStrip = whenChanged((notices) => {
  const items = notices.map(({ text, key, action, run, isLoss }) =>
    html("li", isLoss ? { role: "alert" } : {},
      html("span", {}, text),
      action && button(action, run),
      button("Dismiss", () => (dismissed.add(key), changed()))));
  $("#notices").replaceChildren(...items);
});

export function showUnmatched() {
  doomed = null;
  changed();
  $("#unmatched").showModal();
}

/** Discarding cannot be undone, so it takes two clicks. */
function discardButton(text, keys) {
  if (doomed === keys.join()) return button("Discard for good?", () => send("unmatched/discard", { keys }));
  return button(text, () => ((doomed = keys.join()), changed()));
}

const drawUnmatched = whenChanged((unmatched) => {
  const rows = unmatched.map(({ key, name, boxes, is_missing: isMissing, may_fit: mayFit }) =>
    html("li", {},
      fileName(name),
      html("span", { class: "note" }, `${counted(boxes, "box")} · ${isMissing ? "not in the folder" : "another photograph now"}`),
      mayFit && button("Compare", () => ($("#unmatched").close(), open(name))),
      discardButton("Discard", [key])));
  $("#unmatched ul").replaceChildren(...rows);
  const fitting = unmatched.filter((each) => each.may_fit).map(({ key }) => key);
  const forAll = [
    fitting.length > 1 && button(`Use ${fitting.length} on the photographs of those names`, () => adopt(fitting)),
    unmatched.length > 1 && discardButton("Discard all", unmatched.map(({ key }) => key)),
  ];
  $("#unmatched-all").replaceChildren(...forAll.filter(Boolean));
  $("[data-do=unmatched]").hidden = !unmatched.length;
  say("[data-do=unmatched]", `${unmatched.length} without a photograph`);
  if (!unmatched.length) $("#unmatched").close();
});

export function drawNotices() {
  drawStrip(listNotices());
  drawUnmatched(state.overview.unmatched, doomed);
}
