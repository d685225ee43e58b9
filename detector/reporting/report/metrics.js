"use strict";

// Metrics at any thresholds, from the counts that the page holds. Labels are indices.

const data = JSON.parse(document.querySelector("#data").textContent);
const everyLabel = [...data.labels.keys()];
const SLIDER_STOPS = 200;

/** The nearest threshold at which the page has exact counts; see script_data.py. */
function roundThreshold(value) {
  if (value < 1e-20) return 0;
  if (value < 0.1) return Number(value.toPrecision(3));
  if (value <= 0.9999) return Number(value.toFixed(4));
  return value > 1 - 1e-11 ? 1 : Number((1 - (1 - value).toPrecision(2)).toFixed(12));
}

/** A label's hits and false positives at a threshold. */
function countsAt({ steps, hits, falsePositives }, threshold) {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (steps[middle] >= threshold) low = middle + 1;
    else high = middle;
  }
  return low ? [hits[low - 1], falsePositives[low - 1]] : [0, 0];
}

/** The pooled metrics of some labels. One that is not defined is NaN. */
function measure(labels, thresholdOf) {
  let [objects, detected, falsePositives] = [0, 0, 0];
  for (const label of labels) {
    const [right, wrong] = countsAt(data.labels[label], thresholdOf(label));
    objects += data.labels[label].objects;
    detected += right;
    falsePositives += wrong;
  }
  return {
    detected,
    missed: objects - detected,
    falsePositives,
    recall: detected / objects,
    missRate: 1 - detected / objects,
    precision: detected / (detected + falsePositives),
    rate: falsePositives / data.units,
    bias: (detected + falsePositives - objects) / data.units,
    threshold: thresholdOf(labels[0]),
  };
}

/** The share of the images in which each of the labels has the true count. */
function exactShare(labels, thresholdOf) {
  const isExact = (_, image) => labels.every((label) => {
    const [above, upTo] = data.labels[label].exact[image];
    return above < thresholdOf(label) && thresholdOf(label) <= upTo;
  });
  return data.labels[0].exact?.filter(isExact).length / data.units;
}

/** As in evaluation/confusion.py: the last row is background, and the last column the misses. */
function confusionMatrix(thresholdOf) {
  const last = everyLabel.length;
  const matrix = Array.from({ length: last + 1 }, () => Array(last + 1).fill(0));
  for (const label of everyLabel) {
    const { detected, missed, falsePositives } = measure([label], thresholdOf);
    matrix[label][label] = detected;
    matrix[label][last] = missed;
    matrix[last][label] = falsePositives;
  }
  for (const [label, score, others] of data.confused) {
    const [reported] = others.find(([other, best]) => best >= thresholdOf(other)) ?? [];
    if (reported === undefined || score >= thresholdOf(label)) continue;
    matrix[label][reported] += 1;
    matrix[label][last] -= 1;
    matrix[last][reported] -= 1;
  }
  return matrix;
}

/** Where metrics lie in a chart, from 0 to 1 along each of its axes. */
function placeInChart(chart, metrics) {
  return data.axes[chart].map(([name, powers]) => {
    const value = Number.isNaN(metrics[name]) ? Number(name !== "recall") : metrics[name];
    return powers ? Math.max(Math.log10(value) - powers[0], 0) / (powers[1] - powers[0]) : value;
  });
}

/** Rising thresholds that lie evenly along the labels' ROC, however their scores crowd. */
function findStops(labels) {
  const steps = [...new Set(labels.flatMap((label) => data.labels[label].steps))];
  const stops = new Set([0, 1, ...labels.map((label) => data.labels[label].threshold)]);
  let last = [0, 0];
  for (const step of steps.sort((a, b) => b - a)) {
    const [x, y] = placeInChart(0, measure(labels, () => step));
    if (x - last[0] + y - last[1] < 2 / SLIDER_STOPS) continue;
    stops.add(step);
    last = [x, y];
  }
  return [...stops].sort((a, b) => a - b);
}
