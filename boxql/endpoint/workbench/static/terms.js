// RDF terms, as SPARQL's JSON has them, on the page.

import { html } from "./dom.js";
import { nameOf } from "./names.js";
import { goTo, linkTo } from "./places.js";
import { written, XSD } from "./sparql.js";

const NUMBERS = /^(double|float|decimal|int|long|short|\w*[iI]nteger)$/;

export const isWebAddress = (iri) => /^https?:\/\//i.test(iri);

export const isNumber = (term) => term?.datatype?.startsWith(XSD) && NUMBERS.test(term.datatype.slice(XSD.length));

const parts = ({ subject, predicate, object }) => [subject, predicate, object];

export function irisIn(term) {
  if (term?.type === "triple") return parts(term.value).flatMap(irisIn);
  return term?.type === "uri" ? [term.value] : [];
}

/** The term as the standard's CSV writes it. */
export function termText(term) {
  if (term?.type === "triple") return `<<( ${parts(term.value).map(termText).join(" ")} )>>`;
  return term?.type === "bnode" ? `_:${term.value}` : (term?.value ?? "");
}

/** Leads to the entity's page. Only a web address is made a link. */
export function entityView(iri) {
  const attributes = { class: "entity", title: iri };
  if (isWebAddress(iri)) return html("a", { ...attributes, href: linkTo({ entity: iri }) }, nameOf(iri));
  return html("button", { ...attributes, click: () => goTo({ entity: iri }) }, nameOf(iri));
}

export function termView(term) {
  if (!term) return null;
  if (term.type === "uri") return entityView(term.value);
  if (term.type === "triple") return ["<<( ", parts(term.value).map((part) => [termView(part), " "]), ")>>"];
  if (term.type === "bnode") return html("span", { class: "blank", title: "A blank node" }, termText(term));
  const tag = term["xml:lang"] ?? (term.datatype && !isNumber(term) && written(term.datatype));
  const text = html("span", { class: "literal", dir: "auto", title: term.datatype }, term.value);
  return [text, tag && html("small", { class: "tag" }, tag)];
}
