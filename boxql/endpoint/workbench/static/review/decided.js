// The verdicts so far: how they compare with the confidences, the patch that they make, and each of them.

import { meter, percent } from "../confidence.js";
import { alert, counted, empty, figure, fill, html, later, note, paged } from "../dom.js";
import { downloadButton } from "../download.js";
import { patch, update } from "../endpoint.js";
import { state } from "../state.js";
import { factView, learnTerms } from "../terms.js";
import { statedConfidences, verdictButtons, verdicts } from "../verdicts.js";

// The lower ends of the ranges of confidence that are compared.
const RANGES = [0.9, 0.7, 0.5, 0.2, 0];
// The characters of a patch that are shown. The download has them all.
const LONGEST_PATCH = 20_000;

export function decidedView(signal) {
  const [comparison, changes] = [html("div", {}), html("div", {})];
  let shown;
  /** Only if a verdict differs, so that the patch stays put while it is read. */
  function follow() {
    const now = JSON.stringify([...verdicts.all].map(([key, { verdict }]) => key + verdict).sort());
    if (shown === (shown = now)) return;
    fill(comparison, comparisonView());
    fill(changes, later("Writing…", patchView(changes)));
  }
  verdicts.addEventListener("change", follow, { signal });
  const section = (title, content) =>
    html("section", { class: "card decided", "aria-label": title }, html("h2", { class: "bar" }, title), content);
  return [
    section("Your verdicts against the confidences", comparison),
    section("Patch", changes),
    section("All verdicts", later("Reading…", verdicts.load().then(listView))),
  ];
}

function comparisonView() {
  const judged = Object.entries(statedConfidences())
    .filter(([key]) => verdicts.all.has(key))
    .map(([key, confidence]) => ({ confidence, accepted: verdicts.all.get(key).verdict === "accept" }));
  if (!judged.length) return empty("Judge some rows, and this shows whether the confidences hold on your graph.");
  const byRange = Map.groupBy(judged, ({ confidence }) => RANGES.find((low) => confidence >= low));
  const rows = RANGES.flatMap((low, at) => {
    const some = byRange.get(low);
    if (!some) return [];
    const [stated, accepted] = [expected(some) / some.length, found(some) / some.length];
    const cells = {
      confidence: `${100 * low} to ${100 * (RANGES[at - 1] ?? 1)}%`,
      stated: html("span", { class: "guess" }, meter(stated, "Stated"), percent(stated)),
      accepted: html("span", { class: "guess found" }, meter(accepted, "Accepted"), `${found(some)} of ${some.length}`),
    };
    return html(
      "tr",
      {},
      Object.entries(cells).map(([name, cell]) => html("td", { "data-column": name }, cell)),
    );
  });
  const heads = ["confidence", "stated, on average", "you found true"].map((name) =>
    html("th", { scope: "col" }, name),
  );
  const total = `Of ${counted(judged.length, "fact")} judged in this browser, the confidences expected about ${figure(Math.round(expected(judged)))} to be true. You found ${figure(found(judged))} true.`;
  return [
    html("p", { class: "lead" }, total),
    html(
      "div",
      { class: "rows" },
      html("table", {}, html("thead", {}, html("tr", {}, heads)), html("tbody", {}, rows)),
    ),
  ];
}

const expected = (judged) => judged.reduce((sum, { confidence }) => sum + confidence, 0);

const found = (judged) => judged.filter(({ accepted }) => accepted).length;

/** What is applied is the text that was shown, whatever other curators have decided since. */
async function patchView(parent) {
  const { text, notice } = await patch();
  if (!notice && !/^[^#\n]/m.test(text))
    return empty("The data agrees with all verdicts, so there is nothing to patch.");
  async function apply({ target }) {
    target.disabled = true;
    try {
      await update(text);
      fill(parent, note("The patch is applied."), later("Writing…", patchView(parent)));
      state.refresh();
    } catch (error) {
      target.disabled = false;
      alert(error.message);
    }
  }
  const advice = state.status.writable ? "" : " To apply it here, start the server with --writable.";
  return [
    html(
      "p",
      { class: "lead" },
      "This SPARQL Update carries the verdicts into the data. Run it on your own store.",
      advice,
    ),
    notice && note(notice),
    html("pre", { tabindex: 0 }, text.slice(0, LONGEST_PATCH), text.length > LONGEST_PATCH && "…"),
    html(
      "div",
      { class: "bar" },
      downloadButton("Download the patch", "verdicts.ru", () => new Blob([text])),
      state.status.writable && html("button", { class: "primary", click: apply }, "Apply to this store"),
    ),
  ];
}

async function listView() {
  const all = [...verdicts.all.values()];
  if (!all.length) return empty("None yet.");
  const items = html("ul", { class: "groups" });
  const more = await paged(items, all.length, async (start, end) => {
    const page = all.slice(start, end);
    await learnTerms(page.flatMap(({ fact }) => fact));
    return page.map(({ fact, verdict }) => {
      const buttons = verdictButtons(fact, (verdict) => verdicts.decide([{ fact, verdict }]));
      return html("li", { class: "row" }, factView(fact), buttons ?? html("span", { class: "tag" }, `${verdict}ed`));
    });
  });
  return [items, more];
}
