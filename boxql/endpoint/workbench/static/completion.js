// What the editor offers for the word at the cursor.

import { findEntities, labelOf } from "./names.js";
import { declaredPrefixes, missingPrefixes, PREFIXES, variablesIn, written } from "./sparql.js";
import { state } from "./state.js";
import { syntaxTree } from "./vendor/codemirror.js";

export const HINT_WORDS = ["APPROX", "TOP", "PER", "MIN", "CONFIDENCE", "EVIDENCE"];
const KEYWORDS = [
  ...HINT_WORDS,
  ...`AS ASC ASK AVG BIND BOUND BY CONSTRUCT CONTAINS COUNT DATA DELETE DESC DESCRIBE DISTINCT EXISTS FILTER FROM GRAPH
  GROUP HAVING IN INSERT LANG LIMIT MAX MINUS NAMED NOT OFFSET OPTIONAL ORDER PREFIX REGEX SELECT SERVICE STR STRSTARTS
  SUM UNION VALUES WHERE`.split(/\s+/),
];

// An IRI that is still open, or a variable, a prefixed name or a bare word.
const WORD = /<[^\s<>=?]\S*|[?$\p{L}:][\p{L}\p{N}_:-]*/u;
const SHORTEST_SEARCH = 2;

/** The word and the prefixes in force, or nothing where an offer would be in the way. */
function wordAt(context) {
  const word = context.matchBefore(WORD) ?? (context.explicit && { from: context.pos, text: "" });
  const inProse = /comment|string/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name);
  // After a whole word, Enter should start a line.
  const whole = word?.text?.includes(">") || [...KEYWORDS, "A"].includes(word?.text?.toUpperCase());
  if (!word || inProse || (whole && !context.explicit)) return null;
  const source = context.state.doc.toString();
  const declaring = /\bPREFIX\s+$/i.test(source.slice(0, word.from));
  const kind = declaring ? "prefix" : /^[?$]/.test(word.text) ? "variable" : "name";
  return { ...word, kind, source, prefixes: { ...PREFIXES, ...declaredPrefixes(source) } };
}

/** Inserts the option, and declares its prefix if need be. */
function apply(view, { label }, from, to) {
  view.dispatch({ changes: { from, to, insert: label }, selection: { anchor: from + label.length } });
  view.dispatch({ changes: { from: 0, insert: missingPrefixes(view.state.doc.toString()) } });
}

const predicateOption = (iri, prefixes) => ({ label: written(iri, prefixes), detail: labelOf(iri), apply });

function entityOption(iri, prefixes) {
  const label = written(iri, prefixes);
  return { label, displayLabel: labelOf(iri), detail: labelOf(iri) && label, apply };
}

function words(context) {
  const word = wordAt(context);
  if (!word) return null;
  const { from, text, kind, source, prefixes } = word;
  if (kind === "prefix") {
    return { from, options: Object.entries(PREFIXES).map(([name, iri]) => ({ label: `${name}: <${iri}>` })) };
  }
  if (kind === "variable") {
    const others = new Set([...variablesIn(source.slice(0, from) + source.slice(context.pos)), "?confidence"]);
    return others.has(text) ? null : { from, options: [...others].map((label) => ({ label })) };
  }
  const keywords = KEYWORDS.map((label) => ({ label }));
  const names = Object.entries(prefixes).map(([name, detail]) => ({ label: `${name}:`, detail, apply }));
  return /[:<]/.test(text) ? null : { from, options: [...keywords, ...names] };
}

async function predicates(context) {
  const word = wordAt(context);
  if (word?.kind !== "name") return null;
  const prefixes = word.text.startsWith("<") ? {} : word.prefixes;
  const all = await state.predicates.catch(() => []);
  return { from: word.from, options: all.map(({ iri }) => predicateOption(iri, prefixes)) };
}

async function entities(context) {
  const word = wordAt(context);
  if (word?.kind !== "name") return null;
  const [, name, typed] = word.text.match(/^(?:<|([^:]*):)?(.*)/);
  const mayBeKeyword = KEYWORDS.some((keyword) => keyword.startsWith(word.text.toUpperCase()));
  if (typed.length < SHORTEST_SEARCH || (mayBeKeyword && !context.explicit)) return null;
  // The search is done again for the next letter, and the editor drops an answer that is out of date.
  context.addEventListener("abort", () => {}, { onDocChange: true });
  const found = await findEntities(typed, word.prefixes[name]).catch(() => []);
  const known = new Set((await state.predicates.catch(() => [])).map(({ iri }) => iri));
  const options = found.filter((iri) => !known.has(iri)).map((iri) => entityOption(iri, word.prefixes));
  return { from: word.from, options, filter: false };
}

export const SOURCES = [words, predicates, entities];
