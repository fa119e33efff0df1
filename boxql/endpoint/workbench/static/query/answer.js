// A query's answer: a summary, what the reader should know about it, and the results or the plan.

import { counted, duration, empty, figure, fill, html, later, note } from "../dom.js";
import { downloadButton, spreadsheet } from "../download.js";
import { UNION } from "../endpoint.js";
import { hasHiddenGraphs } from "../overview.js";
import { hinted, inTextOrder, readingFrom } from "../sparql.js";
import { state } from "../state.js";
import { isPredicted, NO_TRACE, table } from "../table.js";
import { planView } from "./plan.js";

// The characters of a graph that are shown. The download has them all.
const LONGEST_TURTLE = 100_000;
// A guess further down than this many rows is out of view.
const IN_VIEW = 12;

/** `run` takes another query to put in this one's place. */
export async function answerView(text, answer, ms, run) {
  const { model, rows } = answer;
  const trace = answer.trace ?? NO_TRACE;
  const own = answer.columns?.filter((name) => !trace.guesses.includes(name));
  const columns = rows && inTextOrder(own, text, [...trace.confidence, ...trace.evidence]);
  answer = { ...answer, columns };
  const guesses = rows?.filter((row) => isPredicted(row, trace)) ?? [];
  const first = rows?.indexOf(guesses[0]);
  const skip = html(
    "button",
    { click: () => bar.querySelector(".tabs button:nth-child(2)").click() },
    "Show the guesses",
  );
  const results = [
    await advice(text, answer, run),
    model && !trace.whole && rows?.length !== 0 && unmarked(rows),
    first > IN_VIEW && note(`The first predicted row is row ${figure(first + 1)}.`, skip),
    await content(answer, trace),
  ];
  const views = { Results: () => results };
  if (guesses.length && guesses.length < rows.length) {
    views.Predicted = () => later("Reading…", table(columns, guesses, trace));
  }
  views.Plan = () => later("Explaining…", planView(text));
  const panel = html("div", {}, results);
  const bar = html(
    "div",
    { class: "bar" },
    tabs(views, panel),
    summary(rows, guesses.length, trace, ms),
    files(answer),
  );
  return html("div", { class: "card" }, bar, panel);
}

/** The server's notice, and for an empty answer the likeliest way to a better one. */
async function advice(text, { notice, rows }, run) {
  const offer = (words, label, other) => note(words, html("button", { click: () => run(other) }, label));
  const wider = rows?.length === 0 && (await hasHiddenGraphs(state.status)) && readingFrom(text, UNION);
  if (wider)
    return offer("This query reads only the default graph, and the store has others.", "Read all graphs", wider);
  if (notice?.startsWith("No stored rows.")) return offer(notice, "Predict the answers", hinted(text));
  return notice && note(notice);
}

function unmarked(rows) {
  const advice = rows && " To tell predicted rows from stored ones, select the confidence too.";
  return html("p", { class: "note unmarked" }, "This answer may rest on predictions.", advice);
}

function summary(rows, predicted, { whole }, ms) {
  const others = rows && `${figure(rows.length - predicted)} ${whole ? "stored" : "unmarked"}, `;
  const counts = predicted
    ? [others, html("b", {}, `${figure(predicted)} predicted`)]
    : rows && counted(rows.length, "row");
  return html("p", { class: "summary", role: "status" }, counts ?? "Answered", ` in ${duration(ms)}`);
}

function content({ columns, rows, turtle, boolean }, trace) {
  if (rows) return rows.length ? table(columns, rows, trace) : empty("No rows.");
  if (turtle === undefined) return html("p", { class: "boolean" }, String(boolean));
  return [
    turtle.length > LONGEST_TURTLE && note("This is the start of the graph. The download has all of it."),
    turtle ? html("pre", {}, turtle.slice(0, LONGEST_TURTLE)) : empty("No triples."),
  ];
}

function files(answer) {
  if (answer.turtle !== undefined) return downloadButton("Turtle", "graph.ttl", () => new Blob([answer.turtle]));
  return [
    answer.rows && downloadButton("CSV", "results.csv", () => spreadsheet(answer)),
    downloadButton("JSON", "results.json", () => new Blob([JSON.stringify(standardJson(answer))])),
  ];
}

/** Without the columns of the trace. */
function standardJson({ columns, rows, boolean }) {
  if (!rows) return { head: {}, boolean };
  const bindings = rows.map((row) => Object.fromEntries(columns.map((name) => [name, row[name]])));
  return { head: { vars: columns }, results: { bindings } };
}

/** Each view is made when it is first shown. */
function tabs(views, panel) {
  const buttons = Object.entries(views).map(([name, view], at) => {
    let content;
    function show({ target }) {
      for (const button of buttons) button.setAttribute("aria-pressed", button === target);
      fill(panel, (content ??= view()));
    }
    return html("button", { "aria-pressed": at === 0, click: show }, name);
  });
  return html("div", { class: "tabs", role: "group", "aria-label": "View" }, buttons);
}
