// Example queries, made from the graph's own predicates and entities.

import { SETTLED } from "../confidence.js";
import { clipped } from "../dom.js";
import { glance, select, stored, UNION } from "../endpoint.js";
import { learnNames, nameOf, spoken } from "../names.js";
import { findPredicates, hasHiddenGraphs } from "../overview.js";
import { missingPrefixes, readingFrom, RDF, written } from "../sparql.js";
import { state } from "../state.js";

// How many of the commonest predicates are looked at.
const PREDICATES = 6;
// How many facts or members are read to judge one of them.
const SAMPLE = 2000;
// More stored answers than this would push the guesses out of view.
const FEW = 5;
// The schema is linked too, but nobody wants to have it predicted.
const SCHEMA = /^http:\/\/www\.w3\.org\/(1999\/02\/22-rdf-syntax-ns|2000\/01\/rdf-schema|2002\/07\/owl)#/;
// Finding and scoring anchors takes longer on a larger graph, so it gets fewer.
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
  about: `FROM <${UNION}> reads them as one`,
  text: `SELECT ?graph (COUNT(*) AS ?triples) WHERE {
  GRAPH ?graph { ?subject ?predicate ?object }
}
GROUP BY ?graph`,
};

/** Each has a `title`, an `about` and a `text`. The first is the one to open with. */
export async function findExamples() {
  const [examples, named] = await Promise.all([candidates(), hasHiddenGraphs(state.status)]);
  return [...examples, ...(named ? [NAMED_GRAPHS] : [])].map((example) => completed(example, named));
}

async function candidates() {
  const predicates = await findPredicates();
  if (!predicates.length) return [];
  const links = predicates.filter(({ iri, links }) => links && !SCHEMA.test(iri)).slice(0, PREDICATES);
  const leads = [await suggestedLead()];
  for (const { iri } of links) leads.push(await leadFor(iri, state.hasModel && !leads[0]));
  const ranked = leads.filter(Boolean).sort((a, b) => b.confidence - a.confidence);
  if (!ranked.length) return [OVERVIEW];
  await learnNames(ranked.flatMap(({ subject, predicate }) => [subject, predicate]));
  let path;
  for (const lead of ranked) path ??= await twoSteps(lead);
  const [best] = ranked;
  const [ofBest, queue] = [[oneStep(best), likeliest(best)], await reviewQueue(links)];
  // Where those that have a predicate seem complete, the better guesses are about those that lack it.
  const found = (best.confidence > 0.5 ? [...ofBest, queue, path] : [queue, ...ofBest, path]).filter(Boolean);
  return state.hasModel ? [...found, OVERVIEW] : [OVERVIEW, ...found];
}

/** An IRI may say nothing, so the title goes along as a comment. No label may break out of it. */
function completed({ title, about, text }, named) {
  text = (named && readingFrom(text, UNION)) || text;
  return { title, about, text: `${missingPrefixes(text)}# ${title.replace(/[\s\\]+/g, " ")}\n${text}` };
}

const someSubjects = (predicate) => `{ SELECT DISTINCT ?subject { ?subject ${predicate} [] } LIMIT ${anchors()} }`;

/** Keeps the solutions whose ?subject has few answers for ?predicate, so that guesses show below them. */
const withFewAnswers = (pattern, limit) => `SELECT ?subject ?predicate {
  ${pattern} LATERAL { OPTIONAL { SELECT * { ?subject ?predicate ?known } LIMIT ${FEW + 1} } }
} GROUP BY ?subject ?predicate HAVING(COUNT(*) <= ${FEW}) LIMIT ${limit}`;

/** The surest of the graph's suggestions that makes a good example, if that list is ready. */
async function suggestedLead() {
  const rows = (state.hasModel && (await glance("suggest", 30))) || [];
  for (const { subject, predicate, confidence } of rows) {
    if (subject.type !== "uri" || SCHEMA.test(predicate.value)) continue;
    const pair = `VALUES (?subject ?predicate) { (<${subject.value}> <${predicate.value}>) }`;
    const few = await stored(withFewAnswers(pair, 1));
    if (few.length) return { subject: subject.value, predicate: predicate.value, confidence: Number(confidence.value) };
  }
}

/** A subject with few answers. With `guessing`, the one likeliest to lack one. */
async function leadFor(predicate, guessing) {
  const subjects = `{ SELECT DISTINCT ?subject { ?subject <${predicate}> [] } LIMIT ${SAMPLE / FEW} }`;
  const few = withFewAnswers(`${subjects} BIND(<${predicate}> AS ?predicate) FILTER(isIRI(?subject))`, anchors());
  const block = `APPROX TOP ${SETTLED.most} { ?subject <${predicate}> ?answer }`;
  const surest = `SELECT * { { ${few} } ${block} FILTER(?confidence < ${SETTLED.from}) } ORDER BY DESC(?confidence)`;
  // A model that is too slow or damaged only makes the examples plainer.
  const [guess] = guessing ? await select(`${surest} LIMIT 1`).catch(() => []) : [];
  const row = guess ?? (await stored(few))[0];
  return row && { predicate, subject: row.subject.value, confidence: guess ? Number(guess.confidence.value) : 0 };
}

const brief = (entity) => clipped(nameOf(entity), 32);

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
  APPROX TOP 20 MIN 0 EVIDENCE ?why { ?subject ${written(predicate)} ?answer }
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
  await learnNames([gap.kind]);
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
