const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const one = (selector, parent = document) => parent.querySelector(selector);
const labelsIn = ({ value }) => (value === "" ? everyLabel : [Number(value)]);
const chosenText = (menu) => menu.selectedOptions[0].textContent.trim();

// The state: each label's threshold.
let thresholds = data.labels.map((label) => label.threshold);
const thresholdOf = (label) => thresholds[label];
const isReported = ({ dataset }) => Number(dataset.score) >= thresholdOf(dataset.label);

// Numbers as text.

function percent(share) {
  // Never round an imperfect share to 0% or 100%.
  const shows = (digits) => (100 * share).toFixed(digits) % 100 !== 0;
  const digits = share > 0 && share < 1 ? ([1, 2, 3].find(shows) ?? 4) : 1;
  return `${(100 * share).toFixed(digits)}%`;
}

const whole = (count) => Math.round(count).toLocaleString("en");
const brief = (value) => (value >= 100 ? whole(value) : `${Number(value.toPrecision(3))}`);
const signed = (value) => (Math.abs(value) < 0.005 ? "0.00" : (value > 0 ? "+" : "") + value.toFixed(2));
const FORMATS = {
  recall: percent, precision: percent, exact: percent, rate: brief, bias: signed, threshold: String,
};

function showMetrics(parent, labels) {
  const metrics = { ...measure(labels, thresholdOf), exact: exactShare(labels, thresholdOf) };
  for (const cell of all("[data-metric]", parent)) {
    const value = metrics[cell.dataset.metric];
    cell.dataset.value = Number.isNaN(value) ? -1 : value;
    cell.textContent = Number.isNaN(value) ? "–" : (FORMATS[cell.dataset.metric] ?? whole)(value);
  }
}

// The threshold control, and all that follows it.

const slider = one("#threshold");
const field = one("#value");
const picker = one("#label");
let stops = findStops(everyLabel);

function showControl() {
  const own = labelsIn(picker).map(thresholdOf);
  const ends = [...new Set([Math.min(...own), Math.max(...own)])];
  one("#chosen").textContent = slider.ariaValueText = field.placeholder = ends.join(" to ");
  field.value = ends.length > 1 ? "" : ends[0];
  slider.max = stops.length - 1;
  slider.value = stops.findIndex((stop) => stop >= ends[0]);
  showMetrics(one("#all"), labelsIn(picker));
  // Paper does not show the menu.
  for (const each of all(".scope")) each.textContent = picker.value && `for ${chosenText(picker)} only`;
}

function showCommand() {
  const count = (label) => thresholds.filter((each) => each === thresholds[label]).length;
  const usual = thresholdOf(everyLabel.reduce((best, n) => (count(n) > count(best) ? n : best)));
  const own = everyLabel.filter((label) => !data.hasEveryLabel || thresholdOf(label) !== usual);
  const lines = own.map((n) => `--per-label ${data.labels[n].option} --value ${thresholdOf(n)}`);
  if (data.hasEveryLabel) lines.unshift(`--value ${usual}`);
  one("#command").textContent = lines.map((line) => `${data.command} ${line}`).join("\n");
  one("#copy").textContent = "Copy";
}

function showCharts() {
  const metrics = measure(labelsIn(picker), thresholdOf);
  all(".point").forEach((point, chart) =>
    point.setAttribute("d", `M${placeInChart(chart, metrics).map((at) => at.toFixed(3)).join(" ")}h.0005`));
  for (const curve of all("[data-curve]")) {
    curve.toggleAttribute("hidden", curve.dataset.curve !== picker.value);
  }
}

function showMatrix() {
  const [matrix, shown] = [confusionMatrix(thresholdOf), [...data.inMatrix, everyLabel.length]];
  all("#confusions tbody tr").forEach((row, at) => all("td", row).forEach((cell, column) => {
    cell.textContent = matrix[shown[at]][shown[column]] || "";
  }));
}

const gated = all("g[data-score], .reason[data-score]");

function show() {
  showControl();
  showCommand();
  showCharts();
  for (const row of all("#labels tbody tr")) showMetrics(row, [Number(row.dataset.number)]);
  sortLabels();
  showMatrix();
  for (const each of gated) each.toggleAttribute("hidden", !isReported(each));
  showGalleries();
}

function setThreshold(value) {
  for (const label of labelsIn(picker)) thresholds[label] = value;
  show();
}

slider.addEventListener("input", () => setThreshold(stops[slider.valueAsNumber]));
field.addEventListener("change", () => {
  if (field.reportValidity() && field.value !== "") setThreshold(roundThreshold(field.valueAsNumber));
});
picker.addEventListener("change", () => {
  stops = findStops(labelsIn(picker));
  show();
});
all(".plot").forEach((plot, chart) => plot.addEventListener("click", ({ clientX, clientY }) => {
  const { left, bottom, width, height } = plot.getBoundingClientRect();
  const distances = stops.map((stop) => {
    const [x, y] = placeInChart(chart, measure(labelsIn(picker), () => stop));
    return Math.hypot(left + x * width - clientX, bottom - y * height - clientY);
  });
  setThreshold(stops[distances.lastIndexOf(Math.min(...distances))]);
}));
one("#reset").addEventListener("click", () => {
  thresholds = data.labels.map((label) => label.threshold);
  show();
});
one("#copy").addEventListener("click", async ({ target }) => {
  getSelection().selectAllChildren(one("#command"));  // for where the clipboard is out of reach
  await navigator.clipboard?.writeText(one("#command").textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

// The galleries. Those of the objects gained and lost do not follow the threshold.

const galleries = all(".listing").map((section) => (
  { section, kind: section.dataset.kind, cards: all(".card", section), most: data.cardsAtOnce }));
const causeOf = (card) => one(".reason:not([hidden]) b", card)?.textContent;

function showGalleries() {
  const labels = labelsIn(one("#of-label"));
  const cause = one("#of-cause").value;
  const file = one("#of-file").value.trim().toLowerCase().replaceAll("\\", "/");
  const isInFile = (card) => {
    const name = one(".file", card).textContent.toLowerCase().replaceAll("\\", "/");
    return name.includes(file) || file.endsWith(`/${name}`);
  };
  const filters = [
    one("#of-label").value && `of ${chosenText(one("#of-label"))}`,
    cause && `with the cause “${cause}”`,
    file && `in “${file}”`,
  ].filter(Boolean).join(" ");
  for (const { section, kind, cards, most } of galleries) {
    const total = measure(labels, thresholdOf)[kind];
    const listed = cards.filter((card) => labels.includes(Number(card.dataset.label))
      && (total === undefined || isReported(card) === (kind === "falsePositives")));
    const inFile = listed.filter(isInFile);
    const matching = inFile.filter((card) => !cause || causeOf(card) === cause);
    const shown = new Set(matching.slice(0, most));
    for (const card of cards) card.hidden = !shown.has(card);
    one(".count", section).textContent = `${whole(shown.size)} of ${whole(matching.length)}`;
    one(".filtered", section).textContent = filters && `, only those ${filters}`;
    one(".more", section).hidden = shown.size === matching.length;
    if (total === undefined) continue;
    one(".unlisted", section).hidden = listed.length >= total;
    one(".unlisted span", section).textContent = `${whole(listed.length)} of ${whole(total)}`;
    const causes = inFile.map(causeOf);
    for (const row of all("tbody tr", section)) {
      const count = causes.filter((each) => each === row.cells[0].textContent).length;
      row.hidden = !count;
      row.cells[1].textContent = count;
    }
  }
}

for (const cause of [...new Set(all(".reason b").map((each) => each.textContent))].sort()) {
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

function sortLabels() {
  const heading = one("#labels th[aria-sort]");
  if (!heading) return;
  const [column, sign] = [heading.cellIndex, heading.ariaSort === "ascending" ? 1 : -1];
  const compare = ({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
    column ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
  one("#labels tbody").append(...all("#labels tbody tr").sort((a, b) => sign * compare(a, b)));
}

all("#labels thead th").forEach((heading, _, headings) => {
  heading.addEventListener("click", () => {
    const order = heading.ariaSort === "ascending" ? "descending" : "ascending";
    for (const each of headings) each.ariaSort = each === heading ? order : null;
    sortLabels();
  });
});

show();
