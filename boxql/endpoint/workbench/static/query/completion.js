// What the editor offers for the words at the cursor.

import { isBlank, labelOf } from "../names.js";
import { findEntities } from "../search.js";
import { declaredPrefixes, expectsPredicate, missingPrefixes, PREFIXES, variablesIn, written } from "../sparql.js";
import { syntaxTree } from "../vendor/codemirror.js";

export const HINT_WORDS = ["APPROX", "TOP", "PER", "MIN", "CONFIDENCE", "EVIDENCE"];
const KEYWORDS = [
  ...`SELECT WHERE FILTER OPTIONAL`.split(" "),
  ...HINT_WORDS,
  ...`AS ASC ASK AVG BIND BOUND BY CONSTRUCT CONTAINS COUNT DATA DELETE DESC DESCRIBE DISTINCT EXISTS FROM GRAPH GROUP
  HAVING IN INSERT LANG LIMIT MAX MINUS NAMED NOT OFFSET ORDER PREFIX REGEX SERVICE STR STRSTARTS SUM UNION VALUES`.split(
    /\s+/,
  ),
];
const OFFERS = 20;

// What the cursor may end: an IRI that is still open, a variable, a prefixed name, or a name of several words.
const OPEN_IRI = /<[^\s<>=?][^\s<>]*$/u;
const VARIABLE = /[?$][\p{L}\p{N}_]*$/u;
const PREFIXED = /[\p{L}\p{N}_-]*:[\p{L}\p{M}\p{N}_:%.-]*(?<!\.)$/u;
const WORDS = /(?<=^|[\s{(;,[/|^])\p{L}[\p{L}\p{M}\p{N}_'’.-]*(?: [\p{L}\p{N}][\p{L}\p{M}\p{N}_'’.-]*){0,7}$/u;

const isKeyword = (word) => word === "a" || KEYWORDS.includes(word.toUpperCase());

/** What is being typed, and from where. Nothing in a string or a comment, where an offer would be in the way. */
function typedAt(state, end) {
  const line = state.sliceDoc(Math.max(state.doc.lineAt(end).from, end - 300), end);
  const [text] = line.match(OPEN_IRI) ?? line.match(VARIABLE) ?? line.match(PREFIXED) ?? line.match(WORDS) ?? [""];
  const from = end - text.length;
  // The apostrophe of O'Connor starts a string too, so it is the start that counts.
  const inProse = /comment|string/.test(syntaxTree(state).resolveInner(from, text ? 1 : -1).name);
  return inProse ? null : { text, from };
}

// The text after the last completion. A second Tab there leaves the editor.
let completed;

/** Inserts the option, and declares its prefix if need be. */
function apply(view, { label }, from, to) {
  view.dispatch({ changes: { from, to, insert: label } });
  view.dispatch({ changes: { from: 0, insert: missingPrefixes(view.state.doc.toString()) } });
  completed = view.state.doc;
}

/** Those that start with the text, the one that is the text first. So what was typed in full stays. */
function startingWith(text, labels) {
  const fitting = labels.filter((label) => label.toLowerCase().startsWith(text.toLowerCase()));
  return [...new Set([...fitting.filter((label) => label === text), ...fitting])].map((label) => ({ label }));
}

async function entityOptions(text, before, prefixes) {
  const prefer = expectsPredicate(before) ? "predicates" : "";
  const { matches = [] } = await findEntities(text, { top: OFFERS, prefer }, prefixes).catch(() => ({}));
  return matches
    .filter(({ entity }) => !isBlank(entity))
    .map(({ entity, matched }) => {
      const label = written(entity, text.startsWith("<") ? {} : prefixes);
      const name = labelOf(entity) && !label.includes(matched) ? matched : labelOf(entity);
      return { label, displayLabel: name, detail: name && label };
    });
}

/** Where the offers start, and the offers. Of several words, as many are taken as name something. */
async function optionsAt(state, end, explicit) {
  const { text, from } = typedAt(state, end) ?? {};
  if (text === undefined || !(text || explicit)) return null;
  const source = state.doc.toString();
  const prefixes = { ...PREFIXES, ...declaredPrefixes(source) };
  if (/^[?$]/.test(text)) {
    const others = [...variablesIn(`${source.slice(0, from)} ${source.slice(end)}`), "?confidence"];
    return { from, options: startingWith(text, others) };
  }
  const declaring = source.slice(Math.max(0, end - 100), end).match(/\bPREFIX\s+([\w:-]*)$/i);
  if (declaring) {
    const declarations = Object.entries(PREFIXES).map(([name, iri]) => `${name}: <${iri}>`);
    return { from: end - declaring[1].length, options: startingWith(declaring[1], declarations) };
  }
  if (/[:<]/.test(text)) return { from, options: await entityOptions(text, source.slice(0, from), prefixes) };

  const words = text.split(" ");
  while (words.length > 1 && isKeyword(words[0])) words.shift();
  for (; words.length > 1; words.shift()) {
    const start = end - words.join(" ").length;
    const options = await entityOptions(words.join(" "), source.slice(0, start), prefixes);
    if (options.length) return { from: start, options };
  }
  const [word] = words;
  if (isKeyword(word) && !explicit) return null;
  const own = startingWith(word, [...KEYWORDS, ...Object.keys(prefixes).map((name) => `${name}:`)]);
  const named =
    word.length > 1 || /\P{ASCII}/u.test(word)
      ? await entityOptions(word, source.slice(0, end - word.length), prefixes)
      : [];
  // An entity that has just this name is meant more likely than a keyword that only starts so.
  const exact = named.filter(({ displayLabel }) => displayLabel === word);
  return { from: end - word.length, options: [...new Set([...exact, ...own, ...named])] };
}

/** The editor's source of offers. It asks again at each letter, and drops an answer that is out of date. */
export async function offers(context) {
  context.addEventListener("abort", () => {}, { onDocChange: true });
  const found = await optionsAt(context.state, context.pos, context.explicit);
  return found && { from: found.from, options: found.options.map((option) => ({ ...option, apply })), filter: false };
}

/** Takes the best offer for what is typed, even before the list shows. False if nothing is being typed. */
export function completeFirst(view, otherwise) {
  const { state } = view;
  const { head: end, empty } = state.selection.main;
  if (
    !empty ||
    state.doc === completed ||
    !typedAt(state, end)?.text ||
    /[\p{L}\p{N}_]/u.test(state.sliceDoc(end, end + 1))
  )
    return false;
  optionsAt(state, end).then((found) => {
    if (view.state.sliceDoc(0, end) !== state.sliceDoc(0, end)) return;
    const [best] = found?.options ?? [];
    if (best) apply(view, best, found.from, end);
    else if (view.state.doc === state.doc) otherwise();
  });
  return true;
}
