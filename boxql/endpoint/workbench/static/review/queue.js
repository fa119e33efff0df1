// One list under review: its rows by group, the row in hand with its evidence, and what can be undone.
// A row keeps its place after a verdict, and when the model changes, until the user asks for the list again.

import { confidenceView, percent } from "../confidence.js";
import { counted, empty, failure, fill, html, later, note, waiting } from "../dom.js";
import { downloadButton, spreadsheet } from "../download.js";
import { list } from "../endpoint.js";
import { reasonsView } from "../evidence.js";
import { linkTo } from "../places.js";
import { state } from "../state.js";
import { withoutModel } from "../status.js";
import { factLine, factOf, factView, learnTerms, termView } from "../terms.js";
import { verdictButtons, verdicts } from "../verdicts.js";

// Rows that are asked for at a time: of all groups, and of one.
const PAGE = { all: 100, group: 1000 };
const WORDS = {
  suggest: {
    labels: { accept: "Accept", reject: "Reject" },
    claim: "Not stored",
    none: "No missing fact seems likely.",
  },
  audit: { labels: { accept: "Keep", reject: "Reject" }, claim: "Stored", none: "No stored fact seems wrong." },
};
const VARIABLES = { "?x": "A row's subject", "?y": "A row's object" };
// On a wide screen the evidence stands beside the list, so that rows never move under the pointer.
const WIDE = matchMedia("(width >= 62rem)");

export class Queue {
  element = html("div", { class: "queue" });
  #list = html("div", { class: "groups" });
  #foot = html("div", {});
  #news = html("span", { class: "news" });
  #side = html("div", { class: "side" });
  #evidence = html("section", { class: "evidence", "aria-label": "Evidence" });
  #name;
  #filters;
  #signal;
  #answer;
  // By its text, each group's `element` and `rows`. A row has a `fact`, a `confidence`, a `group` and an `element`.
  #groups = new Map();
  #current;
  // For each action, the `rows` that it was on, and a promise of the changes that undo it.
  #done = [];

  constructor(name, filters, signal) {
    [this.#name, this.#filters, this.#signal] = [name, filters, signal];
    verdicts.addEventListener("change", () => this.#mark(), { signal });
    state.addEventListener("model", () => this.#rows.length && fill(this.#news, "The model has learned more."), {
      signal,
    });
    WIDE.addEventListener("change", () => this.#placeEvidence(), { signal });
    this.#start();
  }

  get #rows() {
    return [...this.#groups.values()].flatMap(({ rows }) => rows);
  }

  /** After a look at another page. */
  resume() {
    this.#current?.element.focus({ preventScroll: true });
    this.#current?.element.scrollIntoView({ block: "center" });
  }

  /** Does what a key asks for: to the row in hand, or to all open rows of its group. */
  act(action, wholeGroup) {
    const [row, rows] = [this.#current, this.#rows];
    if (action === "undo") return this.#undo();
    if (!row) return;
    const at = rows.indexOf(row);
    if (action === "next" || action === "previous") {
      const ahead = action === "next" ? rows.slice(at + 1) : rows.slice(0, at).reverse();
      return this.#select(
        ahead.find(
          (other) => !wholeGroup || (other.group !== row.group && other === this.#groups.get(other.group).rows[0]),
        ),
      );
    }
    if (action !== "skip" && (!state.status.review || (action === "replace" && !row.instead))) return;
    this.#decide(wholeGroup && action !== "replace" ? this.#groups.get(row.group).rows.filter(isOpen) : [row], action);
    this.#select([...rows.slice(at + 1), ...rows.slice(0, at)].find(isOpen));
  }

  async #start() {
    this.#groups.clear();
    this.#current = undefined;
    fill(this.#list);
    fill(this.#news);
    fill(this.element, waiting("Reading…"));
    if (!(await this.#load(this.element))) return;
    if (!this.#rows.length) return fill(this.element, html("div", { class: "card" }, empty(WORDS[this.#name].none)));
    fill(this.element, html("div", {}, this.#toolbar(), this.#list, this.#foot), this.#side);
    this.#select(this.#rows[0], false);
  }

  /** Adds the next rows. While they cannot be had, `notice` says why. Gives whether they came. */
  async #load(notice) {
    // Judged rows leave the server's list, so an offset would pass over others.
    const top = this.#rows.filter((row) => !verdicts.of(row.fact)).length + PAGE[this.#filters.group ? "group" : "all"];
    for (this.#answer = undefined; !this.#answer && !this.#signal.aborted;) {
      try {
        if (state.hasModel) this.#answer = await list(this.#name, { ...this.#filters, top }, this.#signal);
        else fill(notice, html("div", { class: "card" }, withoutModel(state.status, "The list will show here.")));
      } catch (error) {
        if (!error.retryAfter) return void fill(notice, failure(error));
        fill(notice, html("div", { class: "card" }, waiting(error.message)));
      }
      if (!this.#answer) await new Promise((resolve) => setTimeout(resolve, 1000));
    }
    if (this.#signal.aborted) return false;
    const { rows, notice: text } = this.#answer;
    await learnTerms(rows.flatMap((row) => [...factOf(row), row.instead])).catch(() => {});
    const known = new Set(this.#rows.map(({ fact }) => factLine(fact)));
    for (const row of rows) if (!known.has(factLine(factOf(row)))) this.#add(row);
    const more = () => this.#load(fill(this.#foot, waiting("Reading…")));
    fill(this.#foot, text && note(text), rows.length >= top && html("button", { click: more }, "Show more"));
    this.#mark();
    return true;
  }

  #add(binding) {
    const { instead, group: { value: group } = { value: "Others" } } = binding;
    const row = { fact: factOf(binding), confidence: Number(binding.confidence.value), instead, group, binding };
    const choose = (verdict) => this.#decide([row], verdict);
    const replace = state.status.review && html("button", { click: () => choose("replace") }, "Replace");
    // On a narrow screen the evidence moves to the row in hand, which must not happen under a finger that judges.
    const pick = ({ target }) =>
      row === this.#current || (!WIDE.matches && target.closest("button")) || this.#select(row, false);
    row.element = html(
      "li",
      { class: "row", tabindex: -1, click: pick },
      html(
        "div",
        {},
        factView(row.fact),
        instead && html("p", { class: "instead" }, "Fits better: ", termView(instead), replace),
      ),
      confidenceView(row.confidence),
      verdictButtons(row.fact, choose, WORDS[this.#name].labels),
    );
    if (!this.#groups.has(group)) this.#groups.set(group, this.#addGroup(group));
    this.#groups.get(group).rows.push(row);
    this.#groups.get(group).items.append(row.element);
  }

  #addGroup(text) {
    const [rows, items, tally] = [[], html("ul", {}), html("span", { class: "tally" })];
    const buttons = Object.entries({ ...(state.status.review && WORDS[this.#name].labels), skip: "Skip" }).map(
      ([action, label]) =>
        html("button", { class: "quiet", click: () => this.#decide(rows.filter(isOpen), action) }, `${label} these`),
    );
    const href = linkTo({ review: this.#name, ...this.#filters, group: text });
    // A line would break after the question mark of a variable.
    const variable = (name) => html("var", { title: VARIABLES[name] ?? "Some other entity" }, name);
    const words = text.split(/(\?\w)/).map((part, at) => (at % 2 ? variable(part) : part));
    const title = html("h2", { dir: "auto" }, html("a", { href, title: "Show all of this group, and no other" }, words));
    const head = html("div", { class: "bar" }, title, tally, html("span", { class: "all" }, buttons));
    this.#list.append(html("section", { class: "card", "aria-label": text }, head, items));
    return { rows, items, tally, buttons };
  }

  #toolbar() {
    const { accept } = WORDS[this.#name].labels;
    const keys = state.status.review
      ? { A: accept.toLowerCase(), R: "reject", I: this.#name === "audit" && "replace" }
      : {};
    const legend = Object.entries({ ...keys, S: "skip", Shift: "whole group", "↓ ↑": "move" })
      .filter(([, meaning]) => meaning)
      .map(([key, meaning]) => html("span", {}, html("kbd", {}, key), ` ${meaning}`));
    const file = () => spreadsheet({ columns: this.#answer.columns, rows: this.#rows.map(({ binding }) => binding) });
    return html(
      "div",
      { class: "toolbar" },
      html("span", { class: "keys" }, legend),
      this.#news,
      html("button", { class: "quiet", click: () => this.#undo() }, "Undo ", html("kbd", { "aria-hidden": true }, "U")),
      html("button", { class: "quiet", click: () => this.#start() }, "Refresh"),
      downloadButton("CSV", `${this.#name}.csv`, file),
    );
  }

  /** The action is a verdict, "skip", "replace", or nothing to withdraw a verdict. */
  #decide(rows, action) {
    if (!rows.length) return;
    const changes = rows.flatMap(({ fact, confidence, instead }) => {
      if (action !== "replace") return { fact, confidence, verdict: action };
      return [
        { fact, confidence, verdict: "reject" },
        { fact: fact.with(2, instead), verdict: "accept" },
      ];
    });
    for (const row of rows) [row.skipped, row.saving] = [action === "skip", action !== "skip"];
    const undoing = action === "skip" ? Promise.resolve([]) : verdicts.decide(changes);
    this.#done.push({ rows, undoing });
    this.#mark();
    undoing.then(() => {
      for (const row of rows) row.saving = false;
      this.#mark();
    });
  }

  async #undo() {
    const action = this.#done.pop();
    if (!action) return;
    for (const row of action.rows) row.skipped = false;
    if (this.#rows.includes(action.rows[0])) this.#select(action.rows[0]);
    this.#mark();
    const changes = await action.undoing;
    if (changes?.length && !(await verdicts.decide(changes))) this.#done.push(action);
  }

  #mark() {
    for (const { rows, tally, buttons } of this.#groups.values()) {
      for (const row of rows)
        row.element.dataset.state = row.saving ? "saving" : (verdicts.of(row.fact) ?? (row.skipped ? "skip" : ""));
      const open = rows.filter(isOpen).length;
      tally.textContent = open === rows.length ? counted(open, "row") : `${open} of ${rows.length} left`;
      for (const button of buttons) [button.disabled, button.hidden] = [!open, rows.length === 1];
    }
  }

  #select(row, follow = true) {
    if (!row) return;
    this.#current?.element.removeAttribute("aria-current");
    this.#current = row;
    row.element.setAttribute("aria-current", true);
    const chance = `${WORDS[this.#name].claim}. The chance that it is true is ${percent(row.confidence)}.`;
    // Rows that the user only passes over cost the server nothing.
    const rested = new Promise((resolve) => setTimeout(resolve, 100));
    const reasons = later(
      "Reading…",
      rested.then(() => row === this.#current && this.#reasons(row)),
    );
    fill(this.#evidence, html("h3", {}, factView(row.fact)), html("p", { class: "chance" }, chance), reasons);
    this.#placeEvidence();
    if (!follow) return;
    row.element.focus({ preventScroll: true });
    row.element.scrollIntoView({ block: "nearest" });
  }

  /** They are kept, since a verdict changes what the server says of a fact. */
  async #reasons(row) {
    const reasons = row.reasons ?? (await reasonsView(row.fact));
    if (Array.isArray(reasons)) row.reasons = reasons;
    return reasons;
  }

  #placeEvidence() {
    (WIDE.matches ? this.#side : this.#current?.element)?.append(this.#evidence);
  }
}

const isOpen = (row) => !row.skipped && !row.saving && !verdicts.of(row.fact);
