// The review page: what is probably missing, what is probably wrong, and the verdicts so far.

import { byId, figure, fill, html, note } from "../dom.js";
import { glance } from "../endpoint.js";
import { linkTo } from "../places.js";
import { state } from "../state.js";
import { verdicts } from "../verdicts.js";
import { decidedView } from "./decided.js";
import { filtersView } from "./filters.js";
import { Queue } from "./queue.js";

const TABS = { suggest: "Probably missing", audit: "Probably wrong", verdicts: "Verdicts and patch" };
const KEYS = { j: "next", arrowdown: "next", k: "previous", arrowup: "previous" };
const VERDICT_KEYS = { a: "accept", r: "reject", s: "skip", i: "replace", u: "undo" };

const page = byId("review-page");
const count = html("span", { class: "count" });
// The page that was shown last: its `address`, and its `queue`. It stays as it is while the user looks at an entity.
let shown = {};

/** The list to open with, or nothing if there is nothing to review. A list that is being made is worth waiting for. */
export async function firstList() {
  for (const name of state.hasModel ? ["suggest", "audit"] : []) {
    const rows = await glance(name, 1);
    if (!rows || rows.length) return name;
  }
}

export function showReview(place) {
  const { review, ...filters } = place;
  if (shown.address === linkTo(place) && shown.queue) return shown.queue.resume();
  shown.leaving?.abort();
  const leaving = new AbortController();
  const name = Object.hasOwn(TABS, review) ? review : "suggest";
  const queue = name === "verdicts" ? null : new Queue(name, filters, leaving.signal);
  shown = { address: linkTo(place), queue, leaving };

  const kept = Object.fromEntries(
    Object.entries(filters).filter(([key]) => ["predicate", "class", "entity"].includes(key)),
  );
  const tabs = Object.entries(TABS).map(([review, title]) =>
    html(
      "a",
      { href: linkTo({ review, ...kept }), "aria-current": review === name },
      title,
      review === "verdicts" && count,
    ),
  );
  fill(
    page,
    html("div", { class: "tabs", role: "navigation", "aria-label": "Review" }, tabs),
    state.status?.review === false &&
      note("This server takes no verdicts. To accept and reject, start it with --review."),
    queue ? [filtersView(name, filters), queue.element] : decidedView(leaving.signal),
  );
}

verdicts.addEventListener("change", () => fill(count, verdicts.all.size > 0 && figure(verdicts.all.size)));

addEventListener("keydown", (event) => {
  const elsewhere =
    page.hidden || event.target.closest("input, select, dialog") || event.ctrlKey || event.metaKey || event.altKey;
  const key = event.key?.toLowerCase();
  // A key that is held down moves on, but judges only once.
  const action = KEYS[key] ?? (!event.repeat && VERDICT_KEYS[key]);
  if (elsewhere || !action || !shown.queue) return;
  event.preventDefault();
  shown.queue.act(action, event.shiftKey);
});
