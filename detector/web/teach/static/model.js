// What training is doing, and how good the model is so far.

import { $, counted, html, say, whenChanged } from "./dom.js";
import { colourOf, nameOf, state } from "./state.js";

const percent = (share) => `${Math.round(100 * share)}%`;

function describeActivity({ activity, model, error }) {
  if (activity === "starting") return "Getting ready. You can draw meanwhile.";
  if (activity === "training") return "Training on your marks…";
  if (activity === "refining") return "Training fully…";
  if (activity === "measuring") return "Checking whether more marks help…";
  if (activity === "looking") return "Looking for a useful image…";
  if (model) return `Learned from ${counted(model.images, "image")}.`;
  return error ? "There is no model yet." : "Draw a box, and training starts.";
}

function figureRow({ label, ap, ap_interval: [low, high], recall, precision, objects }) {
  const found = `Found ${Math.round(recall * objects)} of ${objects}`;
  return html("li", { style: { "--colour": colourOf(label) } },
    html("div", { class: "title" },
      html("span", { class: "name" }, nameOf(label)),
      html("span", { class: "note", title: "Average precision at an overlap of 0.5. The best is 1." }, "AP50"),
      html("strong", {}, ap.toFixed(2))),
    html("div", { class: "gauge", title: `Chance alone allows ${low.toFixed(2)} to ${high.toFixed(2)}` },
      html("i", { class: "interval", style: { width: percent(high) } }),
      html("i", { style: { width: percent(ap) } })),
    html("p", { class: "note" }, precision === null ? found : `${found} · ${percent(precision)} of finds right`));
}

/** Why the figures will still change, if they will. */
function describeProvisional({ model, activity }) {
  if (!model.is_current) return "Provisional: it has not learned your last marks yet.";
  if (model.is_full) return "";
  const next = { idle: "", refining: " The full round is running." }[activity] ?? " The full round starts when you pause.";
  return `Provisional: from a quick round.${next}`;
}

const drawVerdicts = whenChanged((verdict, curve, provisional) => {
  for (const place of document.querySelectorAll(".verdict")) {
    place.hidden = !verdict;
    if (!verdict) continue;
    place.dataset.level = verdict.level;
    const parts = [html("strong", {}, verdict.title), html("p", {}, verdict.reason), html("p", {}, curve)];
    place.replaceChildren(...parts, ...(provisional ? [html("p", { class: "provisional" }, provisional)] : []));
  }
});

const drawFigures = whenChanged((figures) => $("#figures").replaceChildren(...figures.map(figureRow)));

const drawNotes = whenChanged((notes) => {
  $("#notes").hidden = !notes.length;
  say("#notes summary", `${counted(notes.length, "note")} from training`);
  $("#notes ul").replaceChildren(...notes.map((note) => html("li", {}, note)));
});

export function drawModel() {
  const { status, overview } = state;
  if (!status) return;
  say("#activity", describeActivity(status));
  const isTraining = ["training", "refining", "measuring"].includes(status.activity);
  const bar = Object.assign($("#training"), { title: isTraining ? status.stage : "" });
  if (isTraining) bar.removeAttribute("value");
  else bar.value = 0;
  $("#failure").hidden = !status.error;
  say("#failure p", status.error ?? "");

  // Until then nothing can count as a false positive, and the figures would flatter.
  const isMeasured = overview.images.filter((each) => each.state !== "started").length >= 2;
  const { model } = status;
  const figures = isMeasured && model ? model.figures : [];
  const provisional = model && describeProvisional(status);
  drawVerdicts(model?.verdict, model?.curve, figures.length ? provisional : "");
  drawFigures(figures, overview.labels);
  $("#figures").classList.toggle("provisional", Boolean(provisional));
  $("#train-fully").hidden = !provisional || status.activity !== "idle" || Boolean(status.error);
  say("#evidence", figures.length ? "On your marks, in images that were held out of training. New images may be harder." : "", true);
  drawNotes(figures.length ? status.notes : []);
}
