// Saving an answer as a file.

import { html } from "./dom.js";
import { isNumber, termText } from "./terms.js";

// Where decimals have a comma, spreadsheets split a line at semicolons, also inside quotes that follow a comma.
const DECIMAL_COMMA = (0.5).toLocaleString().includes(",");
const SEPARATOR = DECIMAL_COMMA ? ";" : ",";
const FORMULA = /^(?=[\s"]*[=+\-@＝＋－＠])/;
const NUMERAL = /^[+-]?[\d.]+(e[+-]?\d+)?$/i;

function cell(term) {
  const text = termText(term);
  if (isNumber(term) && NUMERAL.test(text)) return DECIMAL_COMMA ? text.replace(".", ",") : text;
  return `"${text.replace(FORMULA, "'").replaceAll('"', '""')}"`;
}

/** CSV for the reader's spreadsheet, in which no text can act as a formula. Excel needs the byte-order mark. */
export function spreadsheet({ columns, rows }) {
  const lines = [columns, ...rows.map((row) => columns.map((name) => cell(row[name])))];
  return new Blob(["\uFEFF", ...lines.map((line) => `${line.join(SEPARATOR)}\r\n`)], { type: "text/csv" });
}

export function downloadButton(text, name, makeFile) {
  function save() {
    const href = URL.createObjectURL(makeFile());
    html("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  }
  return html("button", { class: "quiet download", title: `Download ${name}`, click: save }, text);
}
