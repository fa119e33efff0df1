// A row's evidence, laid out as a list of facts under each lead, such as "Assumed" and "because".

import { html } from "./dom.js";

const LABEL = /(“[^”]*”)/;
// A label, or punctuation that ends a lead or a fact. Labels are matched so that punctuation in them is passed over.
const BREAK = /“[^”]*”|([,;.:])(?: |$)/g;

export function evidenceView(text) {
  const items = [];
  let start = 0;
  for (const { 0: whole, 1: mark, index } of `${text} `.matchAll(BREAK)) {
    if (!mark) continue;
    items.push(html(mark === ":" ? "dt" : "dd", {}, withLabels(text.slice(start, index))));
    start = index + whole.length;
  }
  if (start < text.length) items.push(html("dd", {}, withLabels(text.slice(start))));
  return html("dl", { class: "evidence" }, items);
}

const withLabels = (text) => text.split(LABEL).map((part, at) => (at % 2 ? html("b", {}, part.slice(1, -1)) : part));
