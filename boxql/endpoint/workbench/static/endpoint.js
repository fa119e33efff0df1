// Requests to the server that served this page.

/** What the server put into the page: the store's prefixes, the predicates of labels, and the nonce for styles. */
export const given = JSON.parse(document.getElementById("given").textContent);

// Parsing much more than this freezes a tab.
const LARGEST_MB = 64;

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function send(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

function post(path, kind, body, signal) {
  const headers = {
    "Content-Type": `application/sparql-${kind}`,
    Accept: "application/sparql-results+json, text/turtle",
  };
  return send(path, { method: "POST", headers, body, signal });
}

async function readWhole(response) {
  const reader = response.body.getReader();
  const chunks = [];
  for (let size = 0; size <= LARGEST_MB * 2 ** 20; size += chunks.at(-1).length) {
    const { done, value } = await reader.read().catch(() => {
      throw new Error("The answer broke off, most likely at the server's time limit.");
    });
    if (done) return new Blob(chunks);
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

/** The answer has `turtle`, or `boolean`, or `columns` and `rows`. `model` is set if one took part. */
export async function query(text, signal) {
  const began = performance.now();
  const response = await post("sparql", "query", text, signal);
  const file = await readWhole(response);
  const answer = { file, ms: performance.now() - began, notice: noticeOf(response) };
  if (response.headers.get("Content-Type").startsWith("text/turtle")) answer.turtle = await file.text();
  else {
    const { head, results, boolean } = JSON.parse(await file.text());
    Object.assign(answer, { columns: head.vars, rows: results?.bindings, boolean });
  }
  return { ...answer, model: response.headers.get("BoxQL-Model") };
}

/** The stored rows of a SELECT. A query that binds ?confidence gets no guesses, even from a server with --fallback. */
export const stored = async (select) => (await query(`SELECT * { { ${select} } BIND(1 AS ?confidence) }`)).rows;

export const update = async (text) => noticeOf(await post("sparql", "update", text));

export const explain = async (text) => (await post("explain", "query", text)).json();

export const status = async () => (await send("status")).json();
