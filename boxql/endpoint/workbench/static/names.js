// What to call an IRI, and which IRIs go by a name.

import { given, stored } from "./endpoint.js";
import { localName, values, written } from "./sparql.js";

// A search among IRIs has no index to use, so on a large graph it reads only this many triples.
const SCANNED = 200_000;
const FOUND = 30;
const LANGUAGE = navigator.language.split("-")[0];

let labels = new Map();

export const forgetLabels = () => (labels = new Map());

/** Makes the labels of these IRIs known to `labelOf` and `nameOf`. */
export async function learnLabels(iris) {
  const known = labels;
  const unknown = [...new Set(iris)].filter((iri) => !known.has(iri));
  if (!unknown.length) return;
  // Without LATERAL, Oxigraph scans the store for the two tables' product.
  const rows = await stored(`SELECT ?s ?p ?label {
    ${values("?s", unknown)} ${values("?p", given.labels)}
    LATERAL { { ?s ?p ?label } UNION { GRAPH ?g { ?s ?p ?label } } } FILTER(isLiteral(?label))
  }`);
  for (const iri of unknown) known.set(iri, undefined);
  for (const { s, label } of rows.sort((a, b) => merit(a) - merit(b))) known.set(s.value, label.value.trim());
}

/** The reader's language is best, then English or none; within a language, the predicate that is listed first. */
function merit({ p, label }) {
  const language = ["en", LANGUAGE].lastIndexOf((label["xml:lang"] ?? "en").split("-")[0]);
  return language * given.labels.length - given.labels.indexOf(p.value);
}

export const labelOf = (iri) => labels.get(iri);

export function nameOf(iri) {
  const short = written(iri);
  const cut = /^https?:/i.test(iri) ? `…/${localName(iri)}` : iri;
  return labelOf(iri) || (short.startsWith("<") ? cut : short);
}

/** The IRIs whose label holds the words, or else whose own text does. The closest come first. */
export async function findEntities(words, namespace = "") {
  const wanted = `LCASE(${JSON.stringify(words)})`;
  const among = (pattern, text) =>
    stored(`SELECT DISTINCT ?s {
      ${pattern} BIND(LCASE(STR(${text})) AS ?text)
      FILTER(CONTAINS(?text, ${wanted}) && isIRI(?s) && STRSTARTS(STR(?s), ${JSON.stringify(namespace)}))
    } ORDER BY DESC(STRSTARTS(?text, ${wanted})) STRLEN(?text) ?text LIMIT ${FOUND}`);
  const labelled = given.labels.map((predicate) => `{ ?s <${predicate}> ?label }`).join(" UNION ");
  const ends = ["?s ?p ?o", "?o ?p ?s"].map((pattern) => `{ SELECT ?s { ${pattern} } LIMIT ${SCANNED} }`);
  let rows = await among(labelled, "?label");
  if (!rows.length) rows = await among(`{ SELECT DISTINCT ?s { ${ends.join(" UNION ")} } }`, "?s");
  const iris = rows.map((row) => row.s.value);
  await learnLabels(iris);
  return iris;
}

/** The default graph's predicates, commonest first, and whether each mostly leads to entities. */
export async function findPredicates() {
  const rows = await stored(`SELECT ?p (AVG(IF(isIRI(?s) && isIRI(?o), 1, 0)) > 0.5 AS ?links) {
    { SELECT * { ?s ?p ?o } LIMIT ${SCANNED} }
  } GROUP BY ?p ORDER BY DESC(COUNT(*)) ?p`);
  await learnLabels(rows.map((row) => row.p.value));
  return rows.map(({ p, links }) => ({ iri: p.value, links: links.value === "true" }));
}
