// The page of entities that go by some words.

import { empty, figure, html, paged } from "./dom.js";
import { search } from "./endpoint.js";
import { labelOf, remember } from "./names.js";
import { localName, PREFIXES } from "./sparql.js";
import { entityView, termText } from "./terms.js";

/** How many entities match, and some of them. The text may be words, a prefixed name, or an IRI. */
export async function findEntities(text, parameters = {}, prefixes = PREFIXES) {
  const [, prefix, local] = text.match(/^([^\s:]*):(.*)/) ?? [];
  const asked = Object.hasOwn(prefixes, prefix) ? { q: local, namespace: prefixes[prefix] } : { q: text };
  const { count, matches } = await search({ ...asked, ...parameters });
  const found = matches.map(({ entity, matched, ...name }) => ({ entity: termText(entity), matched, name }));
  for (const { entity, name } of found) remember(entity, name);
  return { count, matches: found };
}

export async function searchPage(words) {
  const { count } = await findEntities(words, { top: 0 });
  const list = html("ul", { class: "found" });
  const more = await paged(list, count, async (offset, end) =>
    (await findEntities(words, { offset, top: end - offset })).matches.map(matchView),
  );
  return [
    html("h1", {}, `Entities named “${words}”`),
    count > 0 && html("p", { class: "address", role: "status" }, `${figure(count)} found`),
    html("div", { class: "card" }, count ? [list, more] : empty("Nothing found.")),
  ];
}

function matchView({ entity, matched }) {
  const other = labelOf(entity) && ![labelOf(entity), localName(entity)].includes(matched);
  const also = other && html("span", { class: "also", dir: "auto" }, `also “${matched}”`);
  return html("li", {}, entityView(entity)[0], also, html("span", { class: "address" }, entity));
}
