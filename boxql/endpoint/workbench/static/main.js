// Joins the parts, and shows the page that the address names.

import { byId, failure, fill, html, later } from "./dom.js";
import { entityPage } from "./entity.js";
import { findExamples } from "./examples.js";
import { goTo, here } from "./places.js";
import { currentQuery, offer, run } from "./query.js";
import { searchPage } from "./search.js";
import { state } from "./state.js";
import { statusPanel } from "./status.js";

function showPlace() {
  const { query, entity, find } = here();
  const other = byId("other-page");
  other.hidden = !entity && !find;
  byId("query-page").hidden = !other.hidden;
  if (other.hidden) return query && offer(query);
  fill(other, later("Reading…", entity ? entityPage(entity) : searchPage(find)));
}

// The example that the page put into the editor by itself.
let opened;

function open({ text }) {
  opened = undefined;
  if (byId("query-page").hidden) history.pushState(null, "", "#");
  showPlace();
  run(text);
}

/** Until the user picks or writes a query, the editor follows the first example. */
async function showExamples() {
  let examples;
  try {
    examples = await findExamples();
  } catch (error) {
    return fill(byId("examples"), html("li", {}, failure(error)));
  }
  const items = examples.map((example) => {
    const parts = [html("span", {}, example.title), html("small", {}, example.about)];
    return html("li", {}, html("button", { click: () => open(example) }, parts));
  });
  fill(byId("examples"), items);
  if (!examples.length) fill(byId("examples"), html("li", { class: "empty" }, "None yet: the store is empty."));
  else if (currentQuery() === (opened ?? "") && opened !== examples[0].text) run((opened = examples[0].text));
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const find = event.target.words.value.trim();
  if (find) goTo({ find });
});

addEventListener("hashchange", () => {
  showPlace();
  byId("other-page").focus();
  if (byId("query-page").hidden) scrollTo(0, 0);
});

state.addEventListener("status", () => fill(byId("status"), statusPanel(state)));
await state.refresh();
showPlace();
showExamples();
state.addEventListener("model", showExamples);
state.addEventListener("model", () => here().entity && showPlace());
state.addEventListener("store", () => byId("examples").querySelector("button") || showExamples());
