// RDF terms, as SPARQL's JSON has them, on the page. A fact is a list of three.

import { html } from "./dom.js";
import { distinctionOf, isBlank, learnNames, nameOf, spoken } from "./names.js";
import { goTo, linkTo } from "./places.js";
import { RDF, written, XSD } from "./sparql.js";

const NUMBERS = /^(double|float|decimal|int|long|short|\w*[iI]nteger)$/;

export const isWebAddress = (iri) => /^https?:\/\//i.test(iri);

export const isNumber = (term) => term?.datatype?.startsWith(XSD) && NUMBERS.test(term.datatype.slice(XSD.length));

export const factOf = ({ subject, predicate, object }) => [subject, predicate, object];

export function entitiesIn(term) {
  if (term?.type === "triple") return factOf(term.value).flatMap(entitiesIn);
  return term?.type === "uri" || term?.type === "bnode" ? [termText(term)] : [];
}

export const learnTerms = (terms) => learnNames(terms.flatMap(entitiesIn));

/** The term as the standard's CSV writes it. */
export function termText(term) {
  if (term?.type === "triple") return `<<( ${factOf(term.value).map(termText).join(" ")} )>>`;
  return term?.type === "bnode" ? `_:${term.value}` : (term?.value ?? "");
}

/** The term in N-Triples. */
export function termSyntax(term) {
  const { type, value, datatype, "xml:lang": language, "its:dir": direction } = term;
  if (type === "triple") return `<<( ${factOf(value).map(termSyntax).join(" ")} )>>`;
  if (type !== "literal") return type === "uri" ? `<${value}>` : termText(term);
  const tag = language && `@${language}${direction ? `--${direction}` : ""}`;
  return JSON.stringify(value) + (tag ?? (datatype ? `^^<${datatype}>` : ""));
}

/** The fact as a line of N-Triples, which is also its key. */
export const factLine = (fact) => `${fact.map(termSyntax).join(" ")} .`;

/** Leads to the entity's page. Only a web address or a blank node is made a link. */
export function entityView(entity, name = nameOf(entity)) {
  const attributes = { class: "entity", title: entity };
  const link =
    isWebAddress(entity) || isBlank(entity)
      ? html("a", { ...attributes, href: linkTo({ entity }) }, name)
      : html("button", { ...attributes, click: () => goTo({ entity }) }, name);
  return [link, distinctionOf(entity) && html("small", { class: "tag distinction" }, distinctionOf(entity))];
}

export function termView(term) {
  if (!term) return null;
  if (term.type === "triple") return ["<<( ", factOf(term.value).map((part) => [termView(part), " "]), ")>>"];
  if (term.type !== "literal") return entityView(termText(term));
  const tag = term["xml:lang"] ?? (term.datatype && !isNumber(term) && written(term.datatype));
  const text = html("span", { class: "literal", dir: "auto", title: term.datatype }, term.value);
  return [text, tag && html("small", { class: "tag" }, tag)];
}

export const predicateView = ({ value }) =>
  html("span", { class: "verb", title: value }, value === `${RDF}type` ? "is a" : spoken(value));

/** A fact as a short sentence. */
export const factView = ([subject, predicate, object]) =>
  html("span", { class: "fact" }, termView(subject), " ", predicateView(predicate), " ", termView(object));
