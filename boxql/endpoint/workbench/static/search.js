// The page of entities that go by some words.

import { empty, html } from "./dom.js";
import { findEntities } from "./names.js";
import { entityView } from "./terms.js";

export async function searchPage(words) {
  const iris = await findEntities(words);
  const items = iris.map((iri) => html("li", {}, entityView(iri), html("span", { class: "address" }, iri)));
  const found = items.length ? html("ul", { class: "found" }, items) : empty("Nothing found.");
  return [html("h1", {}, `Entities named “${words}”`), html("div", { class: "card" }, found)];
}
