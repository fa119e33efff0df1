// A query's answer: a summary, what the reader should know about it, and the results or the plan.

import { counted, duration, empty, figure, fill, html, later, note } from "./dom.js";
import { downloadButton, spreadsheet } from "./download.js";
import { planView } from "./plan.js";
import { hinted, hintVariables, inTextOrder } from "./sparql.js";
import { isPredicted, table } from "./table.js";

// The characters of a graph that are shown. The download has them all.
const LONGEST_TURTLE = 100_000;

/** `run` takes another query to put in this one's place. */
export async function answerView(text, answer, run) {
  const { model, notice, rows } = answer;
  const roles = columnRoles(text, answer);
  const columns = rows && inTextOrder(answer.columns, text, [...roles.confidence, ...roles.evidence]);
  answer = { ...answer, columns };
  const guesses = rows?.filter((row) => isPredicted(row, roles)) ?? [];
  const predict = html("button", { click: () => run(hinted(text)) }, "Predict the answers");
  const results = [
    notice && note(notice, notice.startsWith("No stored rows.") && predict),
    model && !roles.confidence.length && rows?.length !== 0 && unmarked(rows),
    await content(answer, roles),
  ];
  const views = { Results: () => results };
  if (guesses.length && guesses.length < rows.length) {
    views.Predicted = () => later("Reading…", table(columns, guesses, roles));
  }
  views.Plan = () => later("Explaining…", planView(text));
  const panel = html("div", {}, results);
  const bar = html("div", { class: "bar" }, tabs(views, panel), summary(answer, guesses.length), files(answer));
  return html("div", { class: "card" }, bar, panel);
}

function columnRoles(text, { model, columns = [] }) {
  const { confidence, evidence } = hintVariables(text);
  const present = (names) => columns.filter((name) => model && names.includes(name));
  return { confidence: present(confidence), evidence: present(evidence) };
}

function unmarked(rows) {
  const advice = rows && " To tell predicted rows from stored ones, select the confidence too.";
  return html("p", { class: "note unmarked" }, "This answer may rest on predictions.", advice);
}

function summary({ rows, ms }, predicted) {
  const counts = predicted
    ? [`${figure(rows.length - predicted)} stored, `, html("b", {}, `${figure(predicted)} predicted`)]
    : rows && counted(rows.length, "row");
  return html("p", { class: "summary", role: "status" }, counts ?? "Answered", ` in ${duration(ms)}`);
}

function content({ columns, rows, turtle, boolean }, roles) {
  if (rows) return rows.length ? table(columns, rows, roles) : empty("No rows.");
  if (turtle === undefined) return html("p", { class: "verdict" }, String(boolean));
  return [
    turtle.length > LONGEST_TURTLE && note("This is the start of the graph. The download has all of it."),
    turtle ? html("pre", {}, turtle.slice(0, LONGEST_TURTLE)) : empty("No triples."),
  ];
}

function files(answer) {
  if (answer.turtle !== undefined) return downloadButton("Turtle", "graph.ttl", () => answer.file);
  return [
    answer.rows && downloadButton("CSV", "results.csv", () => spreadsheet(answer)),
    downloadButton("JSON", "results.json", () => answer.file),
  ];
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
