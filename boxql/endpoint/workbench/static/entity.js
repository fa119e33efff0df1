// An entity's page: its stored facts, and those that are probably missing.

import { empty, figure, html, later, note, waiting } from "./dom.js";
import { query, stored } from "./endpoint.js";
import { learnLabels, nameOf } from "./names.js";
import { isIri } from "./sparql.js";
import { state } from "./state.js";
import { table } from "./table.js";
import { isWebAddress } from "./terms.js";

const FACTS = 1000;
const GUESSES = "TOP 10 MIN 0.05";
const ROLES = { confidence: ["confidence"], evidence: ["why"] };

export async function entityPage(iri) {
  if (!isIri(iri)) return note(`${iri} is not an IRI.`);
  await learnLabels([iri]);
  const outward = { columns: ["predicate", "object"], pattern: `<${iri}> ?predicate ?object` };
  const inward = { columns: ["subject", "predicate"], pattern: `?subject ?predicate <${iri}>` };
  const address = isWebAddress(iri) ? html("a", { href: iri, rel: "noopener noreferrer", target: "_blank" }, iri) : iri;
  return [
    html("h1", { dir: "auto" }, nameOf(iri)),
    html("p", { class: "address" }, address),
    section("Probably missing", later("Predicting…", missing(iri, outward, inward))),
    section("Stored facts", later("Reading…", facts(outward, "The default graph says nothing about it."))),
    section("Stored facts that point here", later("Reading…", facts(inward, "None."))),
  ];
}

const section = (title, content) =>
  html("section", { class: "card", "aria-label": title }, html("h2", { class: "bar" }, title), content);

async function facts({ columns, pattern }, ifNone) {
  const rows = await stored(
    `SELECT * { { SELECT * { ${pattern} } LIMIT ${FACTS + 1} } } ORDER BY ?predicate ?object ?subject`,
  );
  if (!rows.length) return empty(ifNone);
  return [
    rows.length > FACTS && note(`These are ${figure(FACTS)} of them.`),
    await table(columns, rows.slice(0, FACTS)),
  ];
}

async function missing(iri, ...directions) {
  if (state.status.model.state === "none") return empty("There is no model to predict with.");
  if (state.status.model.state === "training") return waiting("The model is still training.");
  const ask = ({ pattern }) =>
    query(`SELECT * { APPROX ${GUESSES} EVIDENCE ?why { ${pattern} } FILTER(?confidence < 1) }`);
  const self = { type: "uri", value: iri };
  const rows = (await Promise.all(directions.map(ask)))
    .flatMap(({ rows }) => rows.map((row) => ({ subject: self, object: self, ...row })))
    .sort((a, b) => b.confidence.value - a.confidence.value);
  if (!rows.length) return empty("No missing fact seems likely.");
  return table(["subject", "predicate", "object", "confidence", "why"], rows, ROLES);
}
