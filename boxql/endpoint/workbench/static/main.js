// Joins the parts, and shows the page that the address names.

import { byId, fill, html, later } from "./dom.js";
import { entityPage } from "./entity.js";
import { goTo, here, linkTo } from "./places.js";
import { hasDrafts } from "./query/drafts.js";
import { showQuery } from "./query/page.js";
import { firstList, showReview } from "./review/page.js";
import { searchPage } from "./search.js";
import { state } from "./state.js";
import { statusPanel } from "./status.js";
import { verdicts } from "./verdicts.js";

let leaving = new AbortController();

async function showPlace() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  // A newcomer lands on the review, once there is something to review.
  if (!location.hash && !history.state && !hasDrafts()) {
    const review = await firstList();
    if (signal.aborted) return;
    if (review) history.replaceState(null, "", linkTo({ review }));
  }
  const place = here();
  const page = place.review ? "review" : place.entity || place.find ? "other" : "query";
  document.body.dataset.page = page;
  for (const name of ["review", "query", "other"]) byId(`${name}-page`).hidden = name !== page;
  for (const link of byId("pages").children) link.setAttribute("aria-current", link.dataset.page === page);
  if (page === "review") return showReview(place);
  if (page === "query") return showQuery(place.query);
  fill(
    byId("other-page"),
    place.entity ? later("Reading…", entityPage(place.entity, signal)) : later("Searching…", searchPage(place.find)),
  );
  byId("other-page").focus();
  scrollTo(0, 0);
}

/** The first model changes nothing that the user is reading. It only offers the review. */
async function offerReview() {
  const review = await firstList();
  if (!review || document.body.dataset.page === "review") return;
  const link = html("a", { href: linkTo({ review }) }, "Review what is missing or wrong");
  fill(byId("alerts"), html("p", { class: "note", click: () => fill(byId("alerts")) }, "The model is ready. ", link));
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const find = event.target.words.value.trim();
  if (find) goTo({ find });
});

state.addEventListener("status", () => fill(byId("status"), statusPanel(state)));
// If this fails, the status panel says why.
state.addEventListener("store", () => verdicts.load().catch(() => {}));
await state.refresh();
if (!state.hasModel) state.addEventListener("model", offerReview, { once: true });
addEventListener("hashchange", showPlace);
showPlace();
