// The list of images. Only the rows in sight exist, so its length costs nothing.

import { Refusal, picture } from "./api.js";
import { $, counted, fileName, html, say, whenChanged } from "./dom.js";
import { changed, labels, state } from "./state.js";
import { open } from "./sync.js";

const ROW = 52; // pixels, as in page.css
const KEPT_THUMBNAILS = 500;
const FILTERS = {
  all: () => true,
  open: (mark) => mark?.state !== "done",
  started: (mark) => mark && mark.state !== "done",
  done: (mark) => mark?.state === "done",
};

const LABEL = "label:"; // begins the value of a filter by label

const list = $("#images");
const thumbnails = new Map(); // null for an image that has none
let [listed, marked, inSight] = [[], new Map(), []];
let [listedFor, isLoading] = [[], false];

function forgetThumbnails() {
  thumbnails.forEach((url) => URL.revokeObjectURL(url));
  thumbnails.clear();
}

const drawLabelFilters = whenChanged((choices) => {
  const chosen = $("#filter").value;
  $("#filter optgroup").replaceChildren(...choices.map(([id, name]) => html("option", { value: LABEL + id }, name)));
  $("#filter").value = chosen;
  $("#filter").value ||= "all";
});

/** The open image stays in the list, whatever the filter. */
function relist() {
  const inputs = [state.overview, state.folder, $("#filter").value, state.name];
  if (inputs.every((each, at) => each === listedFor[at])) return;
  if (state.folder !== listedFor[1]) forgetThumbnails(); // a name may be another photograph's now
  listedFor = inputs;
  marked = new Map(state.overview.images.map((each) => [each.name, each]));
  const passes = FILTERS[$("#filter").value] ?? ((mark) => mark && Object.hasOwn(mark.boxes, $("#filter").value.slice(LABEL.length)));
  listed = state.folder.images.filter((name) => name === state.name || passes(marked.get(name)));
  $("#rows").style.height = `${listed.length * ROW}px`;
}

export function neighbour(step) {
  relist();
  return listed[listed.indexOf(state.name) + step];
}

/** One at a time, so that they never hold up a save. */
async function loadThumbnails() {
  const name = inSight.find((each) => !thumbnails.has(each));
  if (isLoading || name === undefined || state.offline || !(state.saved || state.fault)) return;
  isLoading = true;
  try {
    thumbnails.set(name, await picture(name, true));
  } catch (error) {
    if (error instanceof Refusal) thumbnails.set(name, null);
    else state.offline = error.message;
  }
  if (thumbnails.size > KEPT_THUMBNAILS) {
    const [[oldest, url]] = thumbnails;
    URL.revokeObjectURL(url);
    thumbnails.delete(oldest);
  }
  isLoading = false;
  changed();
}

function describe(name) {
  const mark = marked.get(name);
  if (state.status?.unreadable.includes(name)) return ["unreadable", "Unreadable"];
  if (!mark) return name === state.status?.next ? ["next", "Most useful next"] : ["new", "Not marked"];
  const word = { done: "✓ Done", started: "Started", unchecked: "New label" }[mark.state];
  const boxes = Object.values(mark.boxes).reduce((sum, count) => sum + count, 0);
  return [mark.state, `${word} · ${counted(boxes, "box")}`];
}

function newRow(name) {
  const parts = [html("span", { class: "thumbnail" }), fileName(name), html("span", { class: "note" })];
  return html("button", { title: name, click: () => open(name) }, ...parts);
}

/** Rows are kept while in sight, or a redrawing would swallow a click on one. */
function drawRows(first) {
  const rows = new Map([...$("#rows").children].map((row) => [row.title, row]));
  for (const [name, row] of rows) if (!inSight.includes(name)) row.remove();
  inSight.forEach((name, at) => {
    const [row, [kind, note], url] = [rows.get(name) ?? newRow(name), describe(name), thumbnails.get(name)];
    if (!row.isConnected) $("#rows").insertBefore(row, $("#rows").children[at] ?? null);
    Object.assign(row, { ariaCurrent: name === state.name, tabIndex: name === state.name ? 0 : -1 });
    row.dataset.state = kind;
    row.style.top = `${(first + at) * ROW}px`;
    row.firstChild.style.backgroundImage = url ? `url("${url}")` : "";
    if (row.lastChild.textContent !== note) row.lastChild.textContent = note;
  });
}

const scrollToOpen = whenChanged((name) => {
  const top = listed.indexOf(name) * ROW;
  if (top < list.scrollTop || top + ROW > list.scrollTop + list.clientHeight) {
    list.scrollTop = top - list.clientHeight / 2;
  }
});

export function drawImages() {
  drawLabelFilters(labels().map(({ ids, name }) => [ids[0], name]));
  relist();
  scrollToOpen(state.name, $("#filter").value);
  const first = Math.floor(list.scrollTop / ROW);
  inSight = listed.slice(first, first + Math.ceil(list.clientHeight / ROW) + 1);
  drawRows(first);
  const done = state.overview.images.filter(FILTERS.done).length;
  say("#progress", `${done.toLocaleString("en")} of ${state.folder.images.length.toLocaleString("en")} done`);
  loadThumbnails();
}

list.addEventListener("scroll", () => changed());
$("#filter").addEventListener("change", () => changed());
new ResizeObserver(() => changed()).observe(list);
