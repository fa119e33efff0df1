// Saving an answer as a file.

import { html } from "./dom.js";
import { isNumber, termText } from "./terms.js";

// Where a spreadsheet would see a formula: at the start of a cell, which in many countries follows a semicolon.
const FORMULA = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;
const NUMERAL = /^[+-]?[\d.]+(e[+-]?\d+)?$/i;

function cell(term) {
  const text = termText(term);
  if (isNumber(term) && NUMERAL.test(text)) return text;
  return `"${text.replace(FORMULA, "$1'").replaceAll('"', '""')}"`;
}

/** CSV in which no text can act as a formula. Excel needs the byte-order mark to read UTF-8. */
export function spreadsheet({ columns, rows }) {
  const lines = [columns, ...rows.map((row) => columns.map((name) => cell(row[name])))];
  return new Blob(["\uFEFF", ...lines.map((line) => `${line.join(",")}\r\n`)], { type: "text/csv" });
}

export function downloadButton(text, name, makeFile) {
  function save() {
    const href = URL.createObjectURL(makeFile());
    html("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  }
  return html("button", { class: "quiet download", title: `Download ${name}`, click: save }, text);
}
