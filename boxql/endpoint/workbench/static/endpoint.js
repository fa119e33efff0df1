// Requests to the server that served this page.

import { askForToken, credentials } from "./token.js";

/** What the server put into the page: the store's prefixes, its time limit, and the nonce for styles. */
export const given = JSON.parse(document.getElementById("given").textContent);

/** As a query's dataset, it stands for all the graphs that are learned from. */
export const UNION = "urn:boxql:union";

// Parsing much more than this freezes a tab.
const LARGEST_MB = 64;
const GLANCE_MS = 1000;
const RESULTS = "application/sparql-results+json, text/turtle";

/** `retryAfter` is set, in seconds, if waiting helps. */
class Refusal extends Error {
  constructor(response, message) {
    super(message.trim());
    this.status = response.status;
    this.retryAfter = Number(response.headers.get("Retry-After"));
  }
}

async function send(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (!response.ok) throw new Refusal(response, await response.text());
  return response;
}

const get = (path, parameters = {}, signal) =>
  send(`${path}?${new URLSearchParams(parameters)}`, { headers: { Accept: RESULTS }, signal });

const post = (path, type, body, signal, headers) =>
  send(path, { method: "POST", headers: { "Content-Type": type, Accept: RESULTS, ...headers }, body, signal });

/** Asks for the token until it is the right one. X-Requested-With keeps the browser's own prompt away. */
async function write(path, type, body) {
  for (;;) {
    try {
      return await post(path, type, body, undefined, { "X-Requested-With": "boxql", ...credentials() });
    } catch (error) {
      if (error.status !== 401) throw error;
      if (!(await askForToken()))
        throw new Error("Nothing was written, since the server needs its token.", { cause: error });
    }
  }
}

async function readWhole(response) {
  const reader = response.body.getReader();
  const chunks = [];
  for (let size = 0; size <= LARGEST_MB * 2 ** 20; size += chunks.at(-1).length) {
    const { done, value } = await reader.read().catch(() => {
      throw new Error("The answer broke off, most likely at the server's time limit.");
    });
    if (done) return new Blob(chunks).text();
    chunks.push(value);
  }
  reader.cancel();
  throw new Error(`The answer is larger than ${LARGEST_MB} MB. Add a LIMIT, or fetch it with \`boxql query\`.`);
}

/** Headers hold only ASCII, so the server percent-encodes the rest. */
function noticeOf(response) {
  const decode = (run) =>
    new TextDecoder().decode(Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16)));
  return response.headers.get("BoxQL-Notice")?.replace(/(%[89A-F][\dA-F])+/g, decode);
}

/** It has `turtle`, or `boolean`, or `columns` and `rows`. `model` is set if one took part, and `trace` if it is known. */
async function answerOf(response) {
  const [text, { headers }] = [await readWhole(response), response];
  const trace = JSON.parse(headers.get("BoxQL-Trace"));
  const answer = { notice: noticeOf(response), model: headers.get("BoxQL-Model"), trace };
  if (headers.get("Content-Type").startsWith("text/turtle")) return { ...answer, turtle: text };
  const { head, results, boolean } = JSON.parse(text);
  return { ...answer, columns: head.vars, rows: results?.bindings, boolean };
}

const ask = async (path, text, signal) => answerOf(await post(path, "application/sparql-query", text, signal));

/** A query whose predicted rows carry the facts that they assume. */
export const query = (text, signal) => ask("workbench/sparql", text, signal);

/** Ends the work on a query. To drop the request would not: the server notices only when it replies. */
export const stop = (text) => post("workbench/stop", "text/plain", text);

/** The rows of a SELECT on all graphs that are learned from. */
export const select = async (text) => (await ask(`sparql?default-graph-uri=${UNION}`, text)).rows;

/** A query that binds ?confidence gets no guesses, even from a server with --fallback. */
export const withoutGuesses = (text) => `SELECT * { { ${text} } BIND(1 AS ?confidence) }`;

export const stored = (text) => select(withoutGuesses(text));

export const update = async (text) => noticeOf(await write("sparql", "application/sparql-update", text));

export const explain = async (text) => (await post("explain", "application/sparql-query", text)).json();

export const status = async () => (await send("status")).json();

export const search = async (parameters) => (await get("search", parameters)).json();

export const names = async (entities) => (await post("workbench/names", "text/plain", entities.join("\n"))).json();

export const facts = async (entity) => (await get("workbench/facts", { entity })).json();

/** The rows of `suggest` or `audit`. */
export const list = async (name, parameters, signal) => answerOf(await get(name, parameters, signal));

/** A list's first rows, or nothing if they cannot be had at once. To ask for them starts the work on the list. */
export const glance = (name, top) =>
  Promise.race([
    list(name, { top }).then(
      ({ rows }) => rows,
      (error) => (error.retryAfter ? undefined : []),
    ),
    new Promise((resolve) => setTimeout(resolve, GLANCE_MS)),
  ]);

export const evidence = async ([subject, predicate, object]) =>
  (await get("evidence", { subject, predicate, object })).json();

/** The verdict is `accept`, `reject` or `withdraw`. */
export const record = (verdict, lines) => write(`verdicts/${verdict}`, "application/n-triples", lines.join("\n"));

export async function patch() {
  const response = await get("patch");
  return { text: await readWhole(response), notice: noticeOf(response) };
}
