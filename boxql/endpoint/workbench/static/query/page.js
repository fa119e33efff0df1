// The query page: runs what is in the editor, and shows what came of it.

import { byId, failure, fill, html, note } from "../dom.js";
import { given, query, stop, update } from "../endpoint.js";
import { linkTo } from "../places.js";
import { isUpdate } from "../sparql.js";
import { state } from "../state.js";
import { withoutModel } from "../status.js";
import { answerView } from "./answer.js";
import { draftText, saveDraft, showDrafts } from "./drafts.js";
import { Editor } from "./editor.js";
import { findExamples } from "./examples.js";

const ADVICE =
  "To make it quicker, name an entity in it, add a LIMIT, or give APPROX a smaller TOP and fewer entities to start from.";

const output = byId("answer");
const editor = new Editor(byId("editor"), { run, edited, next: byId("run") });
let running = new AbortController();
let lastRun;
// The draft in the editor: its `id` and its `text`. The browser's history holds the id, so Back and a reload find it.
let draft = {};
// Whether there was a model when the examples were made. Undefined while there are none.
let examplesHadModel;

byId("run").addEventListener("click", () => run());
state.addEventListener("status", () => byId("query-page").hidden || showExamples());

function edited() {
  draft = { id: saveDraft(draft.id, draft.text, editor.text), text: editor.text };
  markHistory();
  showDrafts(openDraft);
}

function markHistory(id = draft.id) {
  if (history.state?.draft !== id && !byId("query-page").hidden)
    history.replaceState({ ...history.state, draft: id }, "");
}

function replace(text, id) {
  editor.text = text;
  draft = { id, text };
}

function openDraft(id) {
  replace(draftText(id) ?? "", id);
  markHistory();
  clear();
}

function clear() {
  running.abort();
  lastRun = undefined;
  fill(output);
}

/** Shows the query of an address, or its later edits. Anyone can write a link, so it runs only on Back or a reload. */
export function showQuery(text) {
  const { ran, draft: id } = history.state ?? {};
  const edits = draftText(id);
  if (edits ?? text) replace(edits ?? text, edits && id);
  else markHistory();
  if (text && text !== lastRun) ran && editor.text === text && !isUpdate(text) ? run() : clear();
  showDrafts(openDraft);
  showExamples();
}

/** They are made once, and again for the first model. Only an empty editor takes the first one by itself. */
async function showExamples() {
  if (!state.status || examplesHadModel || examplesHadModel === state.hasModel) return;
  examplesHadModel = state.hasModel;
  const examples = await findExamples().catch((error) => void fill(byId("examples"), html("li", {}, failure(error))));
  if (!examples?.length) examplesHadModel = undefined;
  if (!examples) return;
  const items = examples.map(({ title, about, text }) =>
    html("li", {}, html("button", { click: () => run(text) }, html("span", {}, title), html("small", {}, about))),
  );
  fill(byId("examples"), items.length ? items : html("li", { class: "empty" }, "None yet: the store is empty."));
  if (items.length && !editor.text && !draft.id) run(examples[0].text);
}

/** Runs the text, or else what the editor holds, in place of any query that is still running. */
async function run(text = editor.text) {
  if (!text.trim()) return;
  if (text !== editor.text) replace(text);
  editor.declarePrefixes();
  text = lastRun = editor.text;
  if (!byId("query-page").hidden) {
    const [address, entry] = [linkTo({ query: text }), { ran: true, draft: draft.id }];
    const isNew = history.state?.ran && location.hash !== address;
    if (isNew) markHistory(null);
    history[isNew ? "pushState" : "replaceState"](entry, "", address);
  }

  running.abort();
  const { signal } = (running = new AbortController());
  fill(output, progressView(text));
  const view = await outcome(text, signal).catch((error) => signal.aborted || explained(error, text, signal));
  if (!signal.aborted) fill(output, view);
}

function progressView(text) {
  const [began, clock] = [performance.now(), html("span", { role: "timer" }, "Running…")];
  const timer = setInterval(() => {
    const seconds = Math.round((performance.now() - began) / 1000);
    if (clock.isConnected) clock.textContent = `Running… ${seconds} s of at most ${given.timeout}`;
    else clearInterval(timer);
  }, 1000);
  function halt() {
    clear();
    fill(output, note(`Stopped. ${ADVICE}`));
    stop(text).catch((error) => fill(output, failure(error)));
  }
  // An update cannot be called back.
  return html("div", { class: "card bar running" }, clock, !isUpdate(text) && html("button", { click: halt }, "Stop"));
}

async function outcome(text, signal) {
  const began = performance.now();
  if (!isUpdate(text)) return answerView(text, await query(text, signal), performance.now() - began, run);
  const notice = await update(text);
  await state.refresh();
  return [note("The update is done."), notice && note(notice)];
}

async function explained(error, text, signal) {
  if (error.status === 503 && error.retryAfter && !isUpdate(text)) {
    await state.refresh();
    if (!state.hasModel) return untilModel(text, signal);
  }
  const place = error.message.match(/line (\d+), column (\d+)/);
  if (place && editor.text === text) editor.point(Number(place[1]), Number(place[2]));
  return [failure(error), /--(timeout|memory)|time limit/.test(error.message) && note(ADVICE)];
}

/** Tells how training goes, and runs the query once there is a model. */
function untilModel(text, signal) {
  const news = () => withoutModel(state.status, "This query will run as soon as it is ready.");
  const follow = () => (!state.hasModel ? fill(output, news()) : editor.text === text ? run() : clear());
  state.addEventListener("status", follow, { signal });
  return news();
}
