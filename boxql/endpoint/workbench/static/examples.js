// Example queries, made from the graph's own predicates and entities.

import { clipped } from "./dom.js";
import { query, stored } from "./endpoint.js";
import { labelOf, learnLabels, nameOf } from "./names.js";
import { localName, missingPrefixes, RDF, written } from "./sparql.js";
import { state } from "./state.js";

// How many of the commonest predicates are looked at.
const PREDICATES = 6;
// How many facts or members are read to judge one of them.
const SAMPLE = 2000;
// The schema is linked too, but nobody wants to have it predicted.
const SCHEMA = /^http:\/\/www\.w3\.org\/(1999\/02\/22-rdf-syntax-ns|2000\/01\/rdf-schema|2002\/07\/owl)#/;
// Each anchor costs a pass over all entities, so a larger graph gets fewer.
const anchors = () => Math.max(5, Math.min(200, Math.round(5e6 / state.status.triples)));

const OVERVIEW = {
  title: "What the graph holds",
  about: "Plain SPARQL, with no predictions",
  text: `SELECT ?predicate (COUNT(*) AS ?triples) (SAMPLE(?subject) AS ?example) WHERE {
  ?subject ?predicate ?object .
}
GROUP BY ?predicate
ORDER BY DESC(?triples)`,
};

const NAMED_GRAPHS = {
  title: "The named graphs",
  about: "The default graph is empty. Serve with --union-default-graph to query them as one",
  text: `SELECT ?graph (COUNT(*) AS ?triples) WHERE {
  GRAPH ?graph { ?subject ?predicate ?object }
}
GROUP BY ?graph`,
};

/** Each has a `title`, an `about` and a `text`. The first is the one to open with. */
export async function findExamples() {
  const predicates = await state.predicates;
  if (!predicates.length) return state.status.triples ? [NAMED_GRAPHS] : [];
  const links = predicates.filter(({ iri, links }) => links && !SCHEMA.test(iri)).slice(0, PREDICATES);
  const leads = [];
  for (const { iri } of links) leads.push(await leadFor(iri));
  const ranked = leads.filter(Boolean).sort((a, b) => b.confidence - a.confidence);
  if (!ranked.length) return [OVERVIEW];
  await learnLabels(ranked.map(({ subject }) => subject));
  let path;
  for (const lead of ranked) path ??= await twoSteps(lead);
  const [best] = ranked;
  const [ofBest, queue] = [[oneStep(best), likeliest(best)], await reviewQueue(links)];
  // Where those that have a predicate seem complete, the better guesses are about those that lack it.
  const found = (best.confidence > 0.5 ? [...ofBest, queue, path] : [queue, ...ofBest, path]).filter(Boolean);
  const examples = state.status.model.state === "ready" ? [...found, OVERVIEW] : [OVERVIEW, ...found];
  return examples.map(completed);
}

/** An IRI may say nothing, so the title goes along as a comment. No label may break out of it. */
function completed({ title, about, text }) {
  return { title, about, text: `${missingPrefixes(text)}# ${title.replace(/[\s\\]+/g, " ")}\n${text}` };
}

const someSubjects = (predicate) => `{ SELECT DISTINCT ?subject { ?subject ${predicate} [] } LIMIT ${anchors()} }`;

/** A subject with few answers, so that guesses show below them. With a model, the one likeliest to lack one. */
async function leadFor(predicate) {
  const guessing = `APPROX TOP 1 { ?subject <${predicate}> ?answer } FILTER(?confidence < 1)`;
  const pattern = `{
    SELECT ?subject { { SELECT ?subject { ?subject <${predicate}> [] FILTER(isIRI(?subject)) } LIMIT ${SAMPLE} } }
    GROUP BY ?subject ORDER BY (COUNT(*) > 3) LIMIT ${anchors()}
  }`;
  const ready = state.status.model.state === "ready";
  // A model that is too slow or damaged only makes the examples plainer.
  const guess = ready ? (await query(`SELECT * { ${pattern} ${guessing} }`).catch(() => null))?.rows[0] : null;
  const row = guess ?? (await stored(`SELECT * { ${pattern} } LIMIT 1`))[0];
  return row && { predicate, subject: row.subject.value, confidence: guess ? Number(guess.confidence.value) : 0 };
}

const brief = (entity) => clipped(nameOf(entity), 32);

/** A predicate or a class in running text. */
const spoken = (iri) =>
  labelOf(iri) || localName(iri).replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

function oneStep({ subject, predicate }) {
  return {
    title: `${brief(subject)}: ${spoken(predicate)}`,
    about: "Stored answers, then likely ones",
    text: `SELECT ?answer ?confidence ?why WHERE {
  APPROX TOP 5 EVIDENCE ?why {
    ${written(subject)} ${written(predicate)} ?answer .
  }
}`,
  };
}

function likeliest({ predicate }) {
  return {
    title: `Likely missing: ${spoken(predicate)}`,
    about: "The best guesses for many subjects at once",
    text: `SELECT ?subject ?answer ?confidence ?why WHERE {
  ${someSubjects(written(predicate))}
  APPROX TOP 20 EVIDENCE ?why { ?subject ${written(predicate)} ?answer }
  FILTER(?confidence < 1)
}`,
  };
}

/** For the class and the predicate that most of its members have, but not all. */
async function reviewQueue(links) {
  const gaps = [];
  for (const { iri } of links) {
    const [row] = await stored(`SELECT ?class (AVG(IF(EXISTS { ?member <${iri}> [] }, 1, 0)) AS ?share) {
      { SELECT ?class ?member {
        { SELECT ?class { ${someSubjects(`<${iri}>`)} ?subject <${RDF}type> ?class FILTER(isIRI(?class)) }
          GROUP BY ?class ORDER BY DESC(COUNT(*)) ?class LIMIT 1 }
        ?member a ?class
      } LIMIT ${SAMPLE} }
    } GROUP BY ?class`);
    if (row?.class) gaps.push({ predicate: iri, kind: row.class.value, share: Number(row.share.value) });
  }
  const [gap] = gaps.filter(({ share }) => share < 1).sort((a, b) => b.share - a.share);
  if (!gap) return null;
  await learnLabels([gap.kind]);
  const [kind, predicate] = [written(gap.kind), written(gap.predicate)];
  return {
    title: `${spoken(gap.kind)} with no ${spoken(gap.predicate)}`,
    about: "A review queue, with three guesses for each",
    text: `SELECT ?subject ?answer ?confidence ?why WHERE {
  {
    SELECT ?subject { ?subject a ${kind} FILTER NOT EXISTS { ?subject ${predicate} [] } }
    LIMIT ${Math.min(20, anchors())}
  }
  APPROX TOP 3 PER ?subject EVIDENCE ?why { ?subject ${predicate} ?answer }
}
ORDER BY ?subject`,
  };
}

async function twoSteps({ subject, predicate }) {
  const rows = await stored(`SELECT ?next {
    { SELECT ?middle { <${subject}> <${predicate}> ?middle } LIMIT 20 } ?middle ?next ?answer FILTER(isIRI(?answer))
  } GROUP BY ?next ORDER BY (?next = <${predicate}>) DESC(COUNT(*)) ?next`);
  const next = rows.map((row) => row.next.value).find((iri) => !SCHEMA.test(iri));
  if (!next) return null;
  return {
    title: `${brief(subject)}: ${spoken(predicate)}, then ${spoken(next)}`,
    about: "Two steps, where either may be missing",
    text: `SELECT DISTINCT ?answer ?confidence ?why WHERE {
  APPROX TOP 5 EVIDENCE ?why {
    ${written(subject)} ${written(predicate)} ?middle .
    ?middle ${written(next)} ?answer .
  }
}`,
  };
}
