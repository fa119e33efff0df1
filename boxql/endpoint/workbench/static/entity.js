// An entity's page: the facts that it probably lacks, those that are probably wrong, and the stored ones.

import { SETTLED } from "./confidence.js";
import { empty, figure, fill, html, later, note } from "./dom.js";
import { facts, list, select } from "./endpoint.js";
import { isBlank, learnNames, nameOf } from "./names.js";
import { linkTo } from "./places.js";
import { isIri } from "./sparql.js";
import { state } from "./state.js";
import { withoutModel } from "./status.js";
import { table } from "./table.js";
import { factOf, isWebAddress, termText } from "./terms.js";

const GUESSES = { top: 10, min: 0.05 };
const FACT = ["subject", "predicate", "object"];

/** `signal` ends the wait for a model. */
export async function entityPage(entity, signal) {
  if (!isBlank(entity) && !isIri(entity)) return note(`${entity} is not an IRI.`);
  const [{ outward, inward, uses }] = await Promise.all([facts(entity), learnNames([entity])]);
  const aside = [outward, inward].flatMap(({ rows }) => rows.filter((row) => row.aside));
  const link = html("a", { href: entity, rel: "noopener noreferrer", target: "_blank" }, entity);
  const audit = linkTo({ review: "audit", entity, max: 1 });
  const review = html("a", { class: "aside", href: audit }, "Check its stored facts");
  return [
    html("h1", { dir: "auto" }, nameOf(entity)),
    html("p", { class: "address" }, isWebAddress(entity) ? link : isBlank(entity) ? `A blank node, ${entity}` : entity),
    !uses.rows.length &&
      section(
        "Probably missing",
        whenModelServes(() => missing(entity), signal),
      ),
    section("Stored facts", await storedView(outward, ["predicate", "object"]), state.hasModel && review),
    section("Stored facts that point here", await storedView(inward, ["subject", "predicate"])),
    uses.rows.length > 0 && section("Stored facts with this predicate", await storedView(uses, ["subject", "object"])),
    aside.length > 0 &&
      section("Verdicts, and graphs that are not learned from", await table([...FACT, "graph"], aside)),
  ];
}

const section = (title, content, link) =>
  html(
    "section",
    { class: "card", "aria-label": title },
    html("div", { class: "bar" }, html("h2", {}, title), link),
    content,
  );

async function storedView({ rows: all, more }, columns) {
  const order = (row) => ["predicate", ...columns].map((name) => termText(row[name])).join(" ");
  const rows = all.filter((row) => !row.aside).sort((a, b) => order(a).localeCompare(order(b)));
  if (!rows.length) return empty("None.");
  const graph = rows.some((row) => row.graph) ? ["graph"] : [];
  return [more && note(`These are ${figure(rows.length)} of them.`), await table([...columns, ...graph], rows)];
}

/** Says why there is no model until there is one. What it shows then stays as it is. */
function whenModelServes(view, signal) {
  const element = html("div", {});
  function update() {
    if (!state.hasModel) return fill(element, withoutModel(state.status));
    state.removeEventListener("status", update);
    fill(element, later("Predicting…", view()));
  }
  state.addEventListener("status", update, { signal });
  update();
  return element;
}

async function missing(entity) {
  const rows = await (isBlank(entity) ? suggested(entity) : predicted(entity));
  if (!rows.length) return empty("No missing fact seems likely.");
  const guess = (row) =>
    JSON.stringify({ confidence: Number(row.confidence.value), assumed: [factOf(row)], stored: [] });
  const traced = rows.map((row) => ({ ...row, guess: { value: guess(row) } }));
  traced.sort((a, b) => b.confidence.value - a.confidence.value);
  return table([...FACT, "confidence"], traced, { confidence: ["confidence"], evidence: [], guesses: ["guess"] });
}

/** A query cannot name a blank node. */
const suggested = async (entity) => (await list("suggest", { entity, ...GUESSES })).rows;

async function predicted(iri) {
  const hint = `APPROX TOP ${SETTLED.most + GUESSES.top} MIN ${GUESSES.min}`;
  const ask = (pattern) =>
    select(`SELECT * { ${hint} { ${pattern} } FILTER(?confidence < ${SETTLED.from}) } LIMIT ${GUESSES.top}`);
  const self = { type: "uri", value: iri };
  const both = await Promise.all([`<${iri}> ?predicate ?object`, `?subject ?predicate <${iri}>`].map(ask));
  return both.flat().map((row) => ({ subject: self, object: self, ...row }));
}
