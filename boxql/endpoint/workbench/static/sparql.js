// Reading and writing SPARQL text, as far as the page needs to. The server is the judge of what is valid.

import { given } from "./endpoint.js";

export const RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
export const XSD = "http://www.w3.org/2001/XMLSchema#";

export const PREFIXES = given.prefixes;

const IRI = /<[^<>"{}|^`\\\0- ]*>/;
const STRING = /"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/;
const WORD = /[?$][\p{L}\p{N}_]+|[\p{L}:](?:\.*(?:[\p{L}\p{N}_:%-]|\\.))*/u;
const TOKEN = new RegExp([/#[^\n\r]*/, IRI, STRING, WORD].map((part) => part.source).join("|"), "gsu");
const LOCAL_NAME = /^(?![.-])[\w.À-ÖØ-öø-˿Ϳ-῿、-퟿-]+(?<!\.)$/;
const UPDATE = /^(INSERT|DELETE|WITH|LOAD|CLEAR|DROP|CREATE|ADD|MOVE|COPY)$/i;
const FORM = /^(SELECT|ASK|CONSTRUCT|DESCRIBE)$/i;

/** The words, variables and IRIs, without strings and comments. Each is a match, with its text and its index. */
const matches = (text) => [...text.matchAll(TOKEN)].filter(([token]) => !/^["'#]/.test(token));

const tokens = (text) => matches(text).map(([token]) => token);

export const variablesIn = (text) => tokens(text).filter((token) => /^[?$]/.test(token));

export const isUpdate = (text) => UPDATE.test(tokens(text).find((token) => UPDATE.test(token) || FORM.test(token)));

export const isIri = (value) => value.includes(":") && `<${value}>`.match(IRI)?.[0] === `<${value}>`;

export function declaredPrefixes(text) {
  const all = tokens(text);
  const declarations = all.flatMap((token, at) => (/^PREFIX$/i.test(token) && all[at + 2] ? [all.slice(at + 1)] : []));
  return Object.fromEntries(declarations.map(([name, iri]) => [name.slice(0, -1), iri.slice(1, -1)]));
}

/** The PREFIX lines that the text lacks, for the prefixes that are known. */
export function missingPrefixes(text) {
  const declared = declaredPrefixes(text);
  const used = new Set(tokens(text).map((token) => token.match(/^([^<:]*):/)?.[1]));
  const missing = Object.keys(PREFIXES).filter((name) => used.has(name) && !Object.hasOwn(declared, name));
  return missing.map((name) => `PREFIX ${name}: <${PREFIXES[name]}>\n`).join("");
}

/** The shortest way to write an IRI in a query. */
export function written(iri, prefixes = PREFIXES) {
  const names = Object.entries(prefixes)
    .filter(([, start]) => iri.startsWith(start) && LOCAL_NAME.test(iri.slice(start.length)))
    .map(([name, start]) => `${name}:${iri.slice(start.length)}`);
  return names.sort((a, b) => a.length - b.length)[0] ?? `<${iri}>`;
}

export const localName = (iri) => iri.match(/([^/#:]*)[/#:]*$/)[1];

/** Oxigraph sorts the columns of SELECT * by name. People expect the order of the text, with the hint's own last. */
export function inTextOrder(columns, text, last) {
  if (!/^[^{(]*\*/.test(text.replace(TOKEN, ""))) return columns;
  const named = variablesIn(text).map((variable) => variable.slice(1));
  const order = new Set([...named.filter((name) => !last.includes(name)), ...last, ...columns]);
  return [...order].filter((name) => columns.includes(name));
}

/** A SELECT with the shortest hint added. */
export function hinted(text) {
  const end = matches(text).find(([token]) => /^SELECT$/i.test(token)).index + "SELECT".length;
  return `${text.slice(0, end)} APPROX TOP 10 EVIDENCE ?why${text.slice(end)}`;
}

/** A SELECT with a FROM added, or nothing if it is another form or already names a graph. */
export function readingFrom(text, graph) {
  const words = tokens(text);
  if (!/^SELECT$/i.test(words.find((word) => FORM.test(word))) || words.some((word) => /^(FROM|GRAPH)$/i.test(word)))
    return;
  const { index } = text
    .replace(TOKEN, (token) => (/^WHERE$/i.test(token) ? "{" : " ").padEnd(token.length))
    .match(/{/);
  return `${text.slice(0, index)}FROM <${graph}> ${text.slice(index)}`;
}

/** Whether the next term would be a predicate: after a subject, a semicolon, or the bracket of a blank node. */
export function expectsPredicate(before) {
  const terms = before.replace(TOKEN, (token) => (token.startsWith("#") ? "" : "T"));
  return /([{}.)]\s*(T|\[\s*\])|[;[/|^])\s*$/.test(terms);
}
