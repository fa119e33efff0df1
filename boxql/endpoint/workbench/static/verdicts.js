// The verdicts that the store holds, and recording more. Its event is `change`.

import { alert, html } from "./dom.js";
import { query, record, withoutGuesses } from "./endpoint.js";
import { state } from "./state.js";
import { lasting } from "./storage.js";
import { factLine, factOf } from "./terms.js";

// The rejected come last, since they win if a fact is in both graphs.
const GRAPHS = { accept: "urn:boxql:accepted", reject: "urn:boxql:rejected" };

class Verdicts extends EventTarget {
  /** By each fact's key, its `fact` and its `verdict`: "accept" or "reject". */
  all = new Map();
  // Reads and writes take turns, so that an old reading never hides a new verdict.
  #turn = Promise.resolve();
  #unsaved = 0;

  get saving() {
    return this.#unsaved > 0;
  }

  of(fact) {
    return this.all.get(factLine(fact))?.verdict;
  }

  /** Reads them anew, with those of other curators. */
  load() {
    return this.#inTurn(async () => {
      const all = new Map();
      for (const [verdict, graph] of Object.entries(GRAPHS)) {
        const { rows } = await query(withoutGuesses(`GRAPH <${graph}> { ?subject ?predicate ?object }`));
        for (const fact of rows.map(factOf)) all.set(factLine(fact), { fact, verdict });
      }
      this.all = all;
    });
  }

  /**
   * Each change has a `fact`, a `verdict` or none to withdraw one, and perhaps the `confidence` that was shown.
   * Gives the changes that undo them. If they cannot be saved, it says so on the page, and gives nothing.
   */
  async decide(changes) {
    this.#unsaved += 1;
    const saved = this.#inTurn(async () => {
      const undoing = changes.map(({ fact }) => ({ fact, verdict: this.of(fact) }));
      for (const [verdict, some] of Map.groupBy(changes, (change) => change.verdict)) {
        await record(
          verdict ?? "withdraw",
          some.map(({ fact }) => factLine(fact)),
        );
        for (const { fact } of some)
          verdict ? this.all.set(factLine(fact), { fact, verdict }) : this.all.delete(factLine(fact));
      }
      const stated = changes
        .filter((change) => change.confidence !== undefined)
        .map((c) => [factLine(c.fact), c.confidence]);
      lasting.set("stated", { ...statedConfidences(), ...Object.fromEntries(stated) });
      return undoing;
    });
    return saved
      .catch((error) => alert(`The verdict was not saved. ${error.message}`))
      .finally(() => (this.#unsaved -= 1));
  }

  #inTurn(work) {
    const done = this.#turn.then(work).finally(() => this.dispatchEvent(new Event("change")));
    this.#turn = done.catch(() => {});
    return done;
  }
}

export const verdicts = new Verdicts();

/** By each fact's key, the confidence that it had when it was judged in this browser. */
export const statedConfidences = () => lasting.get("stated") ?? {};

/** A button for each verdict that `labels` names. `choose` hears the verdict, or nothing if it is to be withdrawn. */
export function verdictButtons(fact, choose, labels = { accept: "Accept", reject: "Reject" }) {
  if (!state.status?.review) return null;
  const buttons = Object.entries(labels).map(([verdict, label]) => {
    const click = () => choose(verdicts.of(fact) === verdict ? undefined : verdict);
    return html(
      "button",
      { class: verdict, value: verdict, "aria-pressed": verdicts.of(fact) === verdict, click },
      label,
    );
  });
  return html("span", { class: "verdicts", "data-fact": factLine(fact) }, buttons);
}

verdicts.addEventListener("change", () => {
  for (const button of document.querySelectorAll("[data-fact] > button")) {
    button.setAttribute("aria-pressed", verdicts.all.get(button.parentNode.dataset.fact)?.verdict === button.value);
  }
});

addEventListener("beforeunload", (event) => verdicts.saving && event.preventDefault());
