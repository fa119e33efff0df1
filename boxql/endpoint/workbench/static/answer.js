// A query's answer: a summary, what the reader should know about it, and the results or the plan.

import { counted, duration, fill, html, later, note } from "./dom.js";
import { downloadButton, spreadsheet } from "./download.js";
import { planView } from "./plan.js";
import { hinted, hintVariables } from "./sparql.js";
import { isPredicted, table } from "./table.js";

// The characters of a graph that are shown. The download has them all.
const LONGEST_TURTLE = 100_000;

/** `run` takes another query to put in this one's place. */
export async function answerView(text, answer, run) {
  const { model, notice, rows } = answer;
  const roles = columnRoles(text, answer);
  // The server's notice for an empty SELECT points to APPROX.
  const offer = !model && rows?.length === 0 && notice?.startsWith("No stored rows.");
  const results = html(
    "div",
    {},
    notice && note(notice, offer && html("button", { click: () => run(hinted(text)) }, "Predict the answers")),
    model && !roles.confidence.length && rows?.length !== 0 && unmarked(rows),
    await content(answer, roles),
  );
  const panel = html("div", {}, results);
  let plan;
  const views = { Results: () => results, Plan: () => (plan ??= later("Explaining…", planView(text))) };
  const told = html("p", { class: "summary", role: "status" }, summary(answer, roles));
  return html("div", { class: "card" }, html("div", { class: "bar" }, tabs(views, panel), told, files(answer)), panel);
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

function summary({ rows, ms }, roles) {
  const predicted = rows?.filter((row) => isPredicted(row, roles)).length;
  const counts = predicted
    ? [`${(rows.length - predicted).toLocaleString("en")} stored, `, html("b", {}, `${predicted.toLocaleString("en")} predicted`)]
    : rows && counted(rows.length, "row");
  return [counts ?? "Answered", ` in ${duration(ms)}`];
}

function content({ columns, rows, turtle, boolean }, roles) {
  if (rows) return rows.length ? table(columns, rows, roles) : html("p", { class: "empty" }, "No rows.");
  if (turtle === undefined) return html("p", { class: "verdict" }, String(boolean));
  return [
    turtle.length > LONGEST_TURTLE && note("This is the start of the graph. The download has all of it."),
    turtle ? html("pre", {}, turtle.slice(0, LONGEST_TURTLE)) : html("p", { class: "empty" }, "No triples."),
  ];
}

function files(answer) {
  if (answer.turtle !== undefined) return downloadButton("Turtle", "graph.ttl", () => answer.file);
  return [
    answer.rows && downloadButton("CSV", "results.csv", () => spreadsheet(answer)),
    downloadButton("JSON", "results.json", () => answer.file),
  ];
}

function tabs(views, panel) {
  const buttons = Object.entries(views).map(([name, view], at) => {
    function show({ target }) {
      for (const button of buttons) button.setAttribute("aria-pressed", button === target);
      fill(panel, view());
    }
    return html("button", { "aria-pressed": at === 0, click: show }, name);
  });
  return html("div", { class: "tabs", role: "group", "aria-label": "View" }, buttons);
}
