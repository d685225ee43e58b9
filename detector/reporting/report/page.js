"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const unit = data.images ? "image" : "window";
const units = data.images || data.windows;

// Figures, from the counts at one threshold. One that is not defined is NaN.

function figuresOf(hits, alarms, objects) {
  return {
    detected: hits,
    missed: objects - hits,
    alarms,
    recall: hits / objects,
    missRate: 1 - hits / objects,
    precision: hits / (hits + alarms),
    rate: alarms / units,
  };
}

function percent(share) {
  // Never round an imperfect figure to 0% or 100%.
  const shows = (digits) => (100 * share).toFixed(digits) % 100 !== 0;
  const digits = share > 0 && share < 1 ? ([1, 2, 3].find(shows) ?? 4) : 1;
  return `${(100 * share).toFixed(digits)}%`;
}

function brief(value) {
  return value > 0 && value < 0.001 ? value.toExponential(2) : `${Number(value.toPrecision(3))}`;
}

function fill(parent, figures) {
  const formats = { recall: percent, precision: percent, rate: brief };
  for (const cell of parent.querySelectorAll("[data-figure]")) {
    const value = figures[cell.dataset.figure];
    const format = formats[cell.dataset.figure] ?? ((count) => count.toLocaleString("en"));
    cell.textContent = Number.isNaN(value) ? "–" : format(value);
  }
}

// Charts. An axis places a threshold's figures between 0 and 1.

const WIDTH = 360, HEIGHT = 280, LEFT = 56, RIGHT = 18, TOP = 10, BOTTOM = 42;
const across = (share) => LEFT + share * (WIDTH - LEFT - RIGHT);
const up = (share) => HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM);
const curve = data.curve.hits.map((hits, row) =>
  figuresOf(hits, data.curve.alarms[row], data.all.objects));

function linearAxis(title, figure, undefinedAs) {
  const ticks = [0, 0.2, 0.4, 0.6, 0.8, 1].map((share) => [share, `${100 * share}%`]);
  const place = (figures) => (Number.isNaN(figures[figure]) ? undefinedAs : figures[figure]);
  return { title, ticks, place };
}

function logAxis(title, figure, least) {
  // Zero has a place of its own, half a step before the first power of ten.
  const first = Math.min(Math.floor(Math.log10(least)), -1);
  const last = Math.ceil(Math.log10(Math.max(1, ...curve.map((point) => point[figure] || 0))));
  const stride = Math.ceil((last - first) / 6);
  const start = first - 0.6 * stride;
  const share = (power) => Math.max(power - start, 0) / (last - start);
  const ticks = [[0, "0"]];
  for (let power = last; power >= first; power -= stride) {
    ticks.push([share(power), power < -3 ? `1e${power}` : brief(10 ** power)]);
  }
  return { title, ticks, place: (figures) => share(Math.log10(figures[figure] || 0)) };
}

function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Draws a chart, and returns the function that moves its operating point.
function chart(title, x, y) {
  const figure = document.getElementById("charts").appendChild(document.createElement("figure"));
  figure.className = "chart";
  figure.appendChild(document.createElement("figcaption")).textContent = title;
  const viewBox = `0 0 ${WIDTH} ${HEIGHT}`;
  const svg = add(figure, "svg", { viewBox, role: "img", "aria-label": title });
  for (const [share, text] of x.ticks) {
    add(svg, "line", { x1: across(share), x2: across(share), y1: up(0), y2: up(1) });
    add(svg, "text", { x: across(share), y: up(0) + 17 }, text);
  }
  for (const [share, text] of y.ticks) {
    add(svg, "line", { x1: across(0), x2: across(1), y1: up(share), y2: up(share) });
    add(svg, "text", { x: LEFT - 7, y: up(share) + 4, class: "left" }, text);
  }
  add(svg, "text", { x: across(0.5), y: HEIGHT - 6 }, x.title);
  add(svg, "text", { transform: `translate(11 ${up(0.5)}) rotate(-90)` }, y.title);
  const position = (figures) => [across(x.place(figures)), up(y.place(figures))];
  add(svg, "polyline", { points: curve.map(position).join(" ") });
  const marker = add(svg, "circle", { r: 6 });
  return (figures) => {
    const [cx, cy] = position(figures);
    marker.setAttribute("cx", cx);
    marker.setAttribute("cy", cy);
  };
}

const cost = logAxis(`False alarms per ${unit}`, "rate", 1 / units);
const missRate = logAxis("Miss rate", "missRate", 1 / Math.max(data.all.objects, 1));
const markers = [
  chart("ROC", cost, linearAxis(data.images ? "Recall" : "Detection rate", "recall", 0)),
  chart("Miss rate", cost, missRate),
  chart("Precision and recall", linearAxis("Recall", "recall", 0),
    linearAxis("Precision", "precision", 1)),
];

// The threshold control. The counts hold a row for each of its steps, then one for the model's.

const slider = document.getElementById("threshold");

// Without a threshold, each label has the one that the model stores.
function show(threshold) {
  const row = threshold === undefined ? data.steps + 1 : Math.round(threshold * data.steps);
  const at = (counts) => figuresOf(counts.hits[row], counts.alarms[row], counts.objects);
  const chosen = document.getElementById("chosen");
  chosen.textContent = threshold ?? chosen.dataset.stored;
  fill(document.getElementById("all"), at(data.all));
  document.querySelectorAll("#labels tbody tr").forEach((line, index) =>
    fill(line, at(data.labels[index])));
  markers.forEach((move) => move(at(data.all)));
  for (const card of document.querySelectorAll(".card")) {
    const isReported = Number(card.dataset.score) >= (threshold ?? Number(card.dataset.threshold));
    card.classList.toggle("faded", isReported === card.classList.contains("miss"));
  }
}

function reset() {
  slider.value = data.threshold;
  show();
}

slider.addEventListener("input", () => show(slider.valueAsNumber));
document.getElementById("reset").addEventListener("click", reset);
reset();
