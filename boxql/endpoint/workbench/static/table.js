// Rows as a table, a page at a time. Predicted rows stand out, with their confidence, their evidence and verdicts.
// The first one starts with its evidence open.

import { confidenceView } from "./confidence.js";
import { html, later, paged } from "./dom.js";
import { guessView } from "./evidence.js";
import { learnTerms, termView } from "./terms.js";
import { verdictButtons, verdicts } from "./verdicts.js";

/**
 * What the server tells of an answer's columns. Some hold a `confidence`, and some `evidence`. Those in `guesses` are
 * its own, one for each block, and hold what a predicted row assumes. If it is `whole`, no guess can go unnoticed.
 */
export const NO_TRACE = { confidence: [], evidence: [], guesses: [], whole: false };

const NEGATED = "It assumes no fact. Its confidence is the chance that what the query negates is false.";

const present = (row, names) => names.flatMap((name) => row[name]?.value ?? []);

export const isPredicted = (row, trace) =>
  present(row, trace.guesses).length > 0 || present(row, trace.confidence).some((value) => Number(value) < 1);

export async function table(columns, rows, trace = NO_TRACE) {
  columns = columns.filter((name) => !trace.evidence.includes(name) && !trace.guesses.includes(name));
  // A guess has columns of its own at the end: its confidence, unless the query selects that, and its evidence.
  const rated = trace.guesses.length > trace.confidence.length;
  const explained = trace.guesses.length + trace.evidence.length > 0;
  const heads = [...columns, rated && "row's confidence", explained && "why"].filter(Boolean);
  const body = html("tbody", {});

  function rowView(row) {
    const predicted = isPredicted(row, trace);
    const guesses = present(row, trace.guesses).map((text) => JSON.parse(text));
    const cell = (name, role, content) => html("td", { class: role, "data-column": name }, content);
    const rating = (confidence) =>
      confidence < 1
        ? confidenceView(confidence)
        : predicted || !trace.whole
          ? "1"
          : html("span", { class: "stored" }, "stored");
    const cells = [
      columns.map((name) =>
        trace.confidence.includes(name)
          ? cell(name, "confidence", row[name] && rating(Number(row[name].value)))
          : cell(name, null, termView(row[name])),
      ),
      rated && cell("confidence", "confidence", rating(guesses.reduce((all, { confidence }) => all * confidence, 1))),
      explained && cell("why", "why", predicted && controls(guesses, present(row, trace.evidence), heads.length)),
    ];
    return html("tr", { class: predicted ? "predicted" : null }, cells);
  }

  const more = await paged(body, rows.length, async (start, end) => {
    const page = rows.slice(start, end);
    await learnTerms(page.flatMap((row) => columns.map((name) => row[name])));
    return page.map(rowView);
  });
  body.querySelector(".why > button")?.click();
  const head = html(
    "thead",
    {},
    html(
      "tr",
      {},
      heads.map((name) => html("th", { scope: "col" }, name)),
    ),
  );
  return html("div", { class: "rows" }, html("table", {}, head, body), more);
}

/** A verdict is on one fact. So a row that assumes several has its buttons in the evidence, beside each of them. */
function controls(guesses, sentences, width) {
  const known = guesses.length > 0 && guesses.every(({ assumed }) => assumed);
  const assumed = known ? guesses.flatMap((guess) => guess.assumed) : [];
  const buttons = (fact, confidence) =>
    verdictButtons(fact, (verdict) => verdicts.decide([{ fact, verdict, confidence }]));
  if (known && !assumed.length && !sentences.length) sentences = [NEGATED];
  const explain = assumed.length
    ? () =>
        later("Reading…", Promise.all(guesses.map((guess) => guessView(guess, assumed.length > 1 ? buttons : null))))
    : sentences.length && (() => sentences.map((text) => html("p", { dir: "auto" }, text)));
  return [explain && whyButton(explain, width), assumed.length === 1 && buttons(assumed[0], guesses[0].confidence)];
}

function whyButton(explain, width) {
  let reasons;
  function toggle() {
    reasons ??= html(
      "tr",
      { class: "reasons" },
      html("td", { colspan: width }, html("div", { class: "evidence" }, explain())),
    );
    const opening = !reasons.parentNode;
    if (opening) button.closest("tr").after(reasons);
    else reasons.remove();
    button.setAttribute("aria-expanded", opening);
  }
  const button = html("button", { "aria-expanded": false, click: toggle }, "Evidence");
  return button;
}
