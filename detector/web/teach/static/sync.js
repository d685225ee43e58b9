// Keeping the state and the server in step: changes go out in order, and news comes in by polling.

import { Refusal, get, picture, post, sleep } from "./api.js";
import { awaitGlance, replaceProposals } from "./attention.js";
import { $ } from "./dom.js";
import { placeOf } from "./geometry.js";
import { applyEdit, changed, everything, hasLabel, notify, state } from "./state.js";
import { fit } from "./viewport.js";

const [BUSY_POLL, CALM_POLL, RETRY] = [120, 800, 1000]; // milliseconds

let openings = 0;
let epoch = 0; // counts changes and openings: an answer asked for before the last of them is stale
const known = { overview: null, marks: null, proposals: null }; // the versions that are on show
let hasLooked = false;
let isProposing = false;
let wake = () => {};

export function refresh() {
  wake();
}

export async function open(name) {
  const own = ++openings;
  epoch += 1;
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  changed({ name, saved: null, fault: null, proposals: [], selected: null, draft: null });
  try {
    const [saved, url] = await Promise.all([fetchMarks(name), picture(name)]);
    if (own !== openings) return URL.revokeObjectURL(url);
    URL.revokeObjectURL($("#picture").src);
    $("#picture").src = url;
    await $("#picture").decode();
    if (own !== openings) return;
    known.marks = known.proposals = null;
    hasLooked = false;
    changed({ saved });
    fit();
    awaitGlance();
  } catch (error) {
    if (own === openings) changed({ fault: error });
  }
  refresh();
}

/** Waits until the image's edits have arrived, unless they are stuck. */
async function fetchMarks(name) {
  while (!state.unsaved && state.pending.some((each) => each.name === name)) await sleep(20);
  return get("marks", { image: name });
}

/** Queues a change: to the image `name`, or else to the whole folder. */
export function send(path, body, name) {
  epoch += 1;
  changed({ pending: [...state.pending, { path, body, name }] });
  if (state.pending.length === 1) flush();
}

/** A change is sent until it is saved, which does no harm if only the answer was lost. */
async function flush() {
  while (state.pending.length) {
    const [{ path, body, name }] = state.pending;
    try {
      const answer = await post(path, body, name && { image: name });
      if (!name) {
        known.marks = null;
        await takeOverview(answer);
      } else if (name === state.name && state.saved && answer) {
        takeMarks(answer, applyEdit(state.saved, body.edit));
      }
    } catch (error) {
      if (!(error instanceof Refusal)) {
        changed({ unsaved: error.message });
        await sleep(RETRY);
        continue;
      }
      changed({ refusals: [...state.refusals, `A change${name ? ` to ${name}` : ""} was not saved. ${error.message}`] });
    }
    epoch += 1;
    changed({ pending: state.pending.slice(1), unsaved: null });
  }
  refresh();
}

async function takeOverview(overview) {
  const isRelisted = overview.listing !== state.overview.listing;
  changed({ overview });
  if (isRelisted) changed({ folder: await get("folder") });
}

/** Says so if the boxes are not those that this tab expected. */
function takeMarks(saved, expected) {
  if (saved.photo.sha256 !== state.saved.photo.sha256) return; // the next poll opens the new photograph
  const summarise = ({ boxes }) => Object.values(boxes).filter(hasLabel).map(placeOf).sort().join();
  if (expected && summarise(saved) !== summarise(expected)) {
    notify("This image was also changed in another tab. You now see it as it is saved.");
    awaitGlance();
  }
  changed({ saved });
}

/** A selected proposal stays until it is answered, so that it cannot change under the pointer. */
const isBusy = () => state.pending.length || state.draft || state.selected?.kind === "proposal";

async function fetchProposals(version) {
  const [own, hasModel] = [epoch, Boolean(state.status.model)];
  isProposing = true;
  try {
    const found = await get("proposals", { image: state.name });
    if (own === epoch && !isBusy()) {
      [known.proposals, hasLooked] = [version, hasModel || found.length > 0];
      replaceProposals(found.map(({ box, ...scores }, at) => ({ ...box, ...scores, id: `${at}`, kind: "proposal" })));
    }
  } catch (error) {
    if (error instanceof Refusal && own === epoch) {
      [known.proposals, hasLooked] = [version, true];
      notify(`No proposals: ${error.message}`);
    }
  }
  isProposing = false;
  changed();
  if (own !== epoch) refresh();
}

/** Whether the model has yet to look at the open image. */
export const awaitsProposals = () => state.status?.image !== state.name || (Boolean(state.status.model) && !hasLooked);

async function poll() {
  const [own, image] = [epoch, state.name];
  const status = await get("status", { image });
  changed({ status: { ...status, image }, offline: null });
  if (status.version !== known.overview) {
    const overview = await get("overview");
    if (own !== epoch) return;
    await takeOverview(overview);
    known.overview = status.version;
  }
  if (own !== epoch) return;
  if (state.fault && !(state.fault instanceof Refusal)) return open(image);
  if (!state.saved || state.pending.length) return;
  if (status.sha256 !== state.saved.photo.sha256) {
    notify(`${image} was changed, moved or removed. Its marks stay with the photograph that you saw.`);
    return open(image);
  }
  if (status.version !== known.marks) {
    const saved = await get("marks", { image });
    if (own !== epoch) return;
    takeMarks(saved, known.marks && state.saved);
    known.marks = status.version;
    changed({ selected: everything().find(({ id }) => id === state.selected?.id) ?? null });
  }
  const version = `${status.version} ${status.model?.number}`;
  if (version !== known.proposals && !isProposing && !isBusy()) fetchProposals(version);
}

export async function keepInStep() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    await poll().catch((error) => changed({ offline: error.message }));
    const isWorking = ["starting", "training", "looking"].includes(state.status?.activity);
    await Promise.race([woken, sleep(isWorking && !state.offline ? BUSY_POLL : CALM_POLL)]);
  }
}

/** A request that changes no marks, so that a failure loses nothing. */
export async function ask(path, body = {}) {
  await post(path, body).catch((error) => notify(error.message));
  refresh();
}
