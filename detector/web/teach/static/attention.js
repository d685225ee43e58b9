// What the user has had the time to see. Answering all proposals at once must not reach beyond that.

import { centre, overlap } from "./geometry.js";
import { changed, isSameLabel, notify, proposals } from "./state.js";
import { fit, isInSight } from "./viewport.js";

const GLANCE = 800; // milliseconds
const SAME_PROPOSAL = 0.6; // IoU, from one model to the next

const seen = new WeakSet(); // the proposals that have been in sight
let timer = null; // runs for a glance after each change that the user did not make

export function awaitGlance() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = null;
    changed();
  }, GLANCE);
}

/** Called whenever the stage is drawn. */
export function noteProposalsInSight() {
  const fresh = proposals().filter((box) => !seen.has(box) && isInSight(centre(box)));
  fresh.forEach((box) => seen.add(box));
  if (fresh.length) awaitGlance();
}

/** One that has barely moved is no news. One that has gone is, since its object would become background. */
export function replaceProposals(next) {
  const before = proposals();
  changed({ proposals: next });
  const after = proposals();
  for (const old of before) {
    const same = after.find((box) => isSameLabel(box.label, old.label) && overlap(box, old) > SAME_PROPOSAL);
    if (!same) awaitGlance();
    else if (seen.has(old)) seen.add(same);
  }
}

export const hasSeenAll = () => timer === null && proposals().every((box) => seen.has(box));

/** Runs `action` if the user knows what it will do, and otherwise shows them. */
export function onceSeen(action) {
  if (hasSeenAll()) return action();
  if (proposals().some((box) => !seen.has(box) && !isInSight(centre(box)))) {
    fit();
    notify("Some proposals were out of sight. Check them, and then try again.");
  } else {
    notify("What is on show has only just changed. Check it, and then try again.");
  }
}
