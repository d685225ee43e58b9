"use strict";

const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const one = (selector, parent = document) => parent.querySelector(selector);
const data = JSON.parse(one("#data").textContent);
const everyLabel = [...data.labels.keys()];

// The state: each label's threshold, as an index into `data.steps`.
let steps = data.labels.map((label) => label.step);
const threshold = (label) => data.steps[steps[label]][0];
const isReported = ({ dataset }) => Number(dataset.score) >= threshold(dataset.label);
const labelsIn = ({ value }) => (value === "" ? everyLabel : [Number(value)]);

// Figures. One that is not defined is NaN.

function figuresOf(labels) {
  const sum = (count) => labels.reduce((total, n) => total + count(data.labels[n], steps[n]), 0);
  const objects = sum((label) => label.objects);
  const detected = sum((label, step) => label.hits[step]);
  const alarms = sum((label, step) => label.alarms[step]);
  return {
    detected,
    missed: objects - detected,
    alarms,
    recall: detected / objects,
    missRate: 1 - detected / objects,
    precision: detected / (detected + alarms),
    rate: alarms / data.units,
    threshold: steps[labels[0]],
  };
}

function percent(share) {
  // Never round an imperfect figure to 0% or 100%.
  const shows = (digits) => (100 * share).toFixed(digits) % 100 !== 0;
  const digits = share > 0 && share < 1 ? ([1, 2, 3].find(shows) ?? 4) : 1;
  return `${(100 * share).toFixed(digits)}%`;
}

const whole = (count) => Math.round(count).toLocaleString("en");
const brief = (value) => (value >= 100 ? whole(value) : `${Number(value.toPrecision(3))}`);
const stepText = (step) => data.steps[step][1];
const FORMATS = { recall: percent, precision: percent, rate: brief, threshold: stepText };

function fill(parent, figures) {
  for (const cell of all("[data-figure]", parent)) {
    const value = figures[cell.dataset.figure];
    cell.dataset.value = Number.isNaN(value) ? -1 : value;
    cell.textContent = Number.isNaN(value) ? "–" : (FORMATS[cell.dataset.figure] ?? whole)(value);
  }
}

// The threshold control, and all that follows it.

const slider = one("#threshold");
const picker = one("#label");

function showControl() {
  const own = labelsIn(picker).map((label) => steps[label]);
  const text = [...new Set([Math.min(...own), Math.max(...own)])].map(stepText).join(" to ");
  one("#chosen").textContent = slider.ariaValueText = text;
  slider.value = Math.min(...own);
  fill(one("#all"), figuresOf(labelsIn(picker)));
}

function showCommand() {
  const count = (label) => steps.filter((step) => step === steps[label]).length;
  const usual = everyLabel.reduce((best, label) => (count(label) > count(best) ? label : best));
  const own = everyLabel.filter((label) => !data.hasEveryLabel || steps[label] !== steps[usual]);
  const lines = own.map((n) => `--per-label ${data.labels[n].option} --value ${threshold(n)}`);
  if (data.hasEveryLabel) lines.unshift(`--value ${threshold(usual)}`);
  one("#command").textContent = lines.map((line) => `${data.command} ${line}`).join("\n");
  one("#copy").textContent = "Copy";
}

function showCharts() {
  const figures = figuresOf(labelsIn(picker));
  const place = ([name, powers]) => {
    const value = Number.isNaN(figures[name]) ? Number(name !== "recall") : figures[name];
    return powers ? Math.max(Math.log10(value) - powers[0], 0) / (powers[1] - powers[0]) : value;
  };
  all(".point").forEach((point, chart) =>
    point.setAttribute("d", `M${data.axes[chart].map((axis) => place(axis).toFixed(3)).join(" ")}h0`));
  for (const curve of all("[data-curve]")) {
    curve.toggleAttribute("hidden", curve.dataset.curve !== picker.value);
  }
}

function showCount(row, cell, count) {
  row.hidden = !count;
  row.cells[cell].textContent = count;
}

const gated = all("g[data-score], b[data-score]");

function show() {
  showControl();
  showCommand();
  showCharts();
  for (const row of all("#labels tbody tr")) fill(row, figuresOf([Number(row.dataset.number)]));
  all("#confusions tbody tr").forEach((row, index) => {
    const [label, counts] = data.confusions[index];
    showCount(row, 2, counts[steps[label]]);
  });
  for (const each of gated) each.toggleAttribute("hidden", !isReported(each));
  showGalleries();
}

slider.addEventListener("input", () => {
  for (const label of labelsIn(picker)) steps[label] = slider.valueAsNumber;
  show();
});
picker.addEventListener("change", show);
one("#reset").addEventListener("click", () => {
  steps = data.labels.map((label) => label.step);
  show();
});
one("#copy").addEventListener("click", async ({ target }) => {
  getSelection().selectAllChildren(one("#command"));  // for where the clipboard is out of reach
  await navigator.clipboard?.writeText(one("#command").textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

// The galleries.

const galleries = [["#misses", "missed"], ["#alarms", "alarms"]].map(([id, figure]) => (
  { section: one(id), cards: all(".card", one(id)), figure, most: data.cardsAtOnce }));
const causeOf = (card) => one("b:not([hidden])", card).textContent;

function showGalleries() {
  const labels = labelsIn(one("#of-label"));
  const cause = one("#of-cause").value;
  const file = one("#of-file").value.trim().toLowerCase().replaceAll("\\", "/");
  const isInFile = (card) => {
    const name = one(".file", card).textContent.toLowerCase().replaceAll("\\", "/");
    return name.includes(file) || file.endsWith(`/${name}`);
  };
  for (const { section, cards, figure, most } of galleries) {
    const listed = cards.filter((card) =>
      isReported(card) === (figure === "alarms") && labels.includes(Number(card.dataset.label)));
    const inFile = listed.filter(isInFile);
    const matching = inFile.filter((card) => !cause || causeOf(card) === cause);
    const shown = new Set(matching.slice(0, most));
    const total = figuresOf(labels)[figure];
    for (const card of cards) card.hidden = !shown.has(card);
    one(".count", section).textContent = `${whole(shown.size)} of ${whole(matching.length)}`;
    one(".more", section).hidden = shown.size === matching.length;
    one(".unlisted", section).hidden = listed.length >= total;
    one(".unlisted span", section).textContent = `${whole(listed.length)} of ${whole(total)}`;
    const causes = inFile.map(causeOf);
    for (const row of all("tbody tr", section)) {
      showCount(row, 1, causes.filter((each) => each === row.cells[0].textContent).length);
    }
  }
}

for (const cause of [...new Set(all(".card b").map((each) => each.textContent))].sort()) {
  one("#of-cause").add(new Option(cause, cause));
}
for (const event of ["input", "change"]) one("#filters").addEventListener(event, showGalleries);
for (const gallery of galleries) {
  one(".more", gallery.section).addEventListener("click", () => {
    gallery.most += data.cardsAtOnce;
    showGalleries();
  });
}

// An opened photograph frames the part that its card showed.
for (const button of all(".picture:enabled")) {
  button.addEventListener("click", () => {
    const frame = one(".opened", button.popoverTargetElement);
    const view = one("svg", button).viewBox.baseVal;
    for (const name of ["x", "y", "width", "height"]) frame.setAttribute(name, view[name]);
  });
}

// Sorting the labels.

all("#labels thead th").forEach((heading, column, headings) => {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const each of headings) each.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = ({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
      column ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
    one("#labels tbody").append(...all("#labels tbody tr").sort((a, b) => sign * compare(a, b)));
  });
});

show();
