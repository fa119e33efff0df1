// What a graph has most of, judged by its first triples. Examples and filters are made from it.

import { query, stored, withoutGuesses } from "./endpoint.js";
import { learnNames } from "./names.js";

// No index counts predicates, so on a large graph only this many triples are read.
const SCANNED = 200_000;
const CLASSES = 200;

/** The predicates, commonest first, and whether each mostly leads to entities. */
export async function findPredicates() {
  const rows = await stored(`SELECT ?p (AVG(IF(isIRI(?s) && isIRI(?o), 1, 0)) > 0.5 AS ?links) {
    { SELECT * { ?s ?p ?o } LIMIT ${SCANNED} }
  } GROUP BY ?p ORDER BY DESC(COUNT(*)) ?p LIMIT 1000`);
  await learnNames(rows.map((row) => row.p.value));
  return rows.map(({ p, links }) => ({ iri: p.value, links: links.value === "true" }));
}

export async function findClasses() {
  const rows = await stored(`SELECT ?class {
    { SELECT ?class { { SELECT DISTINCT ?s { ?s ?p ?o } LIMIT ${SCANNED / 10} } LATERAL { ?s a ?class } } }
  } GROUP BY ?class HAVING(isIRI(?class)) ORDER BY DESC(COUNT(*)) ?class LIMIT ${CLASSES}`);
  const classes = rows.map((row) => row.class.value);
  await learnNames(classes);
  return classes;
}

/** Whether a query that names no graph misses some of the data. */
export async function hasHiddenGraphs({ union_default_graph: union }) {
  const pattern = 'GRAPH ?g {} FILTER(isBlank(?g) || !STRSTARTS(STR(?g), "urn:boxql:"))';
  return !union && (await query(withoutGuesses(`SELECT * { ${pattern} } LIMIT 1`))).rows.length > 0;
}
