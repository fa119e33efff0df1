// Rows as a table, a page at a time. Predicted rows stand out, with their confidence and their evidence.
// The first one starts with its evidence open.

import { counted, failure, html } from "./dom.js";
import { evidenceView } from "./evidence.js";
import { learnLabels } from "./names.js";
import { irisIn, termView } from "./terms.js";

const PAGE = 100;

/** `roles` lists the columns that hold confidences, and those that hold evidence. */
export const isPredicted = (row, roles) => roles.confidence.some((name) => Number(row[name]?.value) < 1);

export async function table(columns, rows, roles = { confidence: [], evidence: [] }) {
  const heads = columns.map((name) => html("th", { scope: "col" }, name));
  const body = html("tbody", {});
  const more = html("button", { class: "more", click: () => addPage().catch((e) => more.replaceWith(failure(e))) });
  let shown = 0;

  async function addPage() {
    const page = rows.slice(shown, (shown += PAGE));
    await learnLabels(page.flatMap((row) => Object.values(row).flatMap(irisIn)));
    body.append(...page.map((row) => rowView(columns, row, roles)));
    more.textContent = `Show more (${counted(rows.length - shown, "row")} left)`;
    if (shown >= rows.length) more.remove();
  }

  const view = html("div", { class: "rows" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body), more);
  await addPage();
  body.querySelector(".why button")?.click();
  return view;
}

function rowView(columns, row, roles) {
  const cells = columns.map((name) => {
    const [role, view] = roles.confidence.includes(name)
      ? ["confidence", confidenceView]
      : roles.evidence.includes(name)
        ? ["why", (term) => whyButton(term, columns.length)]
        : [null, termView];
    return html("td", { class: role, "data-column": name }, row[name] && view(row[name]));
  });
  return html("tr", { class: isPredicted(row, roles) ? "predicted" : null }, cells);
}

function confidenceView({ value }) {
  const confidence = Number(value);
  if (confidence === 1) return html("span", { class: "stored" }, "stored");
  // Rounding must not make a guess certain, or impossible.
  const percent = confidence < 0.005 ? "<1" : Math.min(99, Math.round(100 * confidence));
  const bar = html("span", {
    role: "meter",
    "aria-valuenow": 100 * confidence,
    "aria-label": "Predicted, with this confidence",
  });
  bar.style.setProperty("--confidence", confidence);
  return html("span", { class: "guess", title: value }, bar, `${percent}%`);
}

function whyButton({ value }, width) {
  let reasons;
  function toggle() {
    reasons ??= html("tr", { class: "reasons" }, html("td", { colspan: width }, evidenceView(value)));
    const opening = !reasons.parentNode;
    if (opening) button.closest("tr").after(reasons);
    else reasons.remove();
    button.setAttribute("aria-expanded", opening);
  }
  const button = html("button", { "aria-expanded": false, click: toggle }, "Evidence");
  return button;
}
