// Keeping the state and the server in step: edits go out in order, and news comes in by polling.

import { Refusal, get, picture, post, sleep } from "./api.js";
import { $ } from "./dom.js";
import { keyOf } from "./geometry.js";
import { changed, everything, notify, state } from "./state.js";
import { fit } from "./viewport.js";

const [BUSY_POLL, CALM_POLL, RETRY] = [120, 800, 1000]; // milliseconds

let openings = 0;
let epoch = 0; // counts edits and openings: an answer asked for before the last of them is stale
const known = { overview: null, marks: null, proposals: null }; // the versions that are on show
let hasLooked = false;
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
    const [saved, url] = await Promise.all([savedMarks(name), picture(name)]);
    if (own !== openings) return URL.revokeObjectURL(url);
    URL.revokeObjectURL($("#picture").src);
    $("#picture").src = url;
    await $("#picture").decode();
    if (own !== openings) return;
    known.marks = known.proposals = null;
    hasLooked = false;
    changed({ saved });
    fit();
  } catch (error) {
    if (own === openings) changed({ fault: error });
  }
  refresh();
}

/** Once its edits have arrived, unless they are stuck. */
async function savedMarks(name) {
  while (!state.unsaved && state.pending.some((each) => each.name === name)) await sleep(20);
  return get("marks", { image: name });
}

export function send(edit) {
  epoch += 1;
  changed({ pending: [...state.pending, { name: state.name, edit }] });
  if (state.pending.length === 1) flush();
}

/** An edit is sent until it is saved, which does no harm if only the answer was lost. */
async function flush() {
  while (state.pending.length) {
    const [{ name, edit }] = state.pending;
    try {
      const saved = await post("marks", edit, { image: name });
      if (name === state.name && state.saved) takeUp(saved, edit);
      changed({ pending: state.pending.slice(1), unsaved: null });
    } catch (error) {
      if (error instanceof Refusal) {
        notify(`Your change to ${name} was refused. ${error.message}`);
        changed({ pending: state.pending.slice(1), unsaved: null });
      } else {
        changed({ unsaved: error.message });
        await sleep(RETRY);
      }
    }
  }
  refresh();
}

/** Says so if the marks differ by more than our own `edit`. A label's name may change unsaid. */
function takeUp(saved, edit = { add: [], remove: [] }) {
  const placeOf = (box) => keyOf({ ...box, label: null });
  const ours = new Set([...edit.add, ...edit.remove].map(placeOf));
  const summary = ({ boxes }) => boxes.map(placeOf).filter((key) => !ours.has(key)).sort().join();
  if (summary(saved) !== summary(state.saved)) {
    notify("This image was changed in another tab. You now see the changes of both.");
  }
  changed({ saved });
}

/** A selected proposal stays until it is answered, so that it cannot change under the pointer. */
const isBusy = () => state.pending.length || state.draft || state.selected?.kind === "proposal";

let isProposing = false;

async function fetchProposals(version) {
  const own = epoch;
  isProposing = true;
  try {
    const proposals = await get("proposals", { image: state.name });
    if (own === epoch && !isBusy()) {
      [known.proposals, hasLooked] = [version, true];
      changed({ proposals });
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

const proposalsVersion = () => `${state.status.version} ${state.status.model?.number}`;

/** Whether the model has yet to look at the open image. */
export const awaitsProposals = () => Boolean(state.status?.model) && !hasLooked;

async function poll() {
  const own = epoch;
  const status = await get("status", { image: state.name });
  if (status.version !== known.overview) {
    changed({ overview: await get("overview") });
    known.overview = status.version;
  }
  changed({ status, offline: null });
  if (state.fault && !(state.fault instanceof Refusal)) open(state.name);
  if (!state.saved || state.pending.length || own !== epoch) return;
  if (status.version !== known.marks) {
    const saved = await get("marks", { image: state.name });
    if (own !== epoch) return;
    known.marks = status.version;
    takeUp(saved);
    const selected = state.selected && keyOf(state.selected);
    changed({ selected: everything().find((box) => keyOf(box) === selected) ?? null });
  }
  if (proposalsVersion() !== known.proposals && !isProposing && !isBusy()) {
    fetchProposals(proposalsVersion());
  }
}

export async function keepInStep() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    await poll().catch((error) => changed({ offline: error.message }));
    const isWorking = ["starting", "training", "looking"].includes(state.status?.activity);
    await Promise.race([woken, sleep(isWorking && !state.offline ? BUSY_POLL : CALM_POLL)]);
  }
}

/** A request about the whole folder, after the edits before it. Null if it fails. */
export async function ask(path, body) {
  try {
    while (state.pending.length && !state.unsaved) await sleep(20);
    return await post(path, body);
  } catch (error) {
    notify(error.message);
    return null;
  } finally {
    refresh();
  }
}
