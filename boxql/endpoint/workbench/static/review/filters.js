// The controls that narrow a list. They only change the page's address.

import { fill, html } from "../dom.js";
import { isBlank, labelOf, learnNames, nameOf, spoken } from "../names.js";
import { findClasses, findPredicates } from "../overview.js";
import { goTo } from "../places.js";
import { findEntities } from "../search.js";
import { written } from "../sparql.js";

// The `usual` bound is the server's own default.
const BOUNDS = {
  suggest: { key: "min", words: "At least", usual: 0.1, others: [0.9, 0.7, 0.5, 0.01] },
  audit: { key: "max", words: "At most", usual: 0.9, others: [0.1, 0.5, 0.99, 1] },
};

let choices;

export function filtersView(review, filters) {
  const choose = (key, value) =>
    goTo({ review, ...Object.fromEntries(Object.entries({ ...filters, [key]: value }).filter(([, given]) => given)) });

  /** The options are pairs of a value and its text. They may come late, or never. */
  function menu(key, title, options, usual = `Any ${title.toLowerCase()}`) {
    const select = html("select", { "aria-label": title, change: () => choose(key, select.value) });
    function show(pairs) {
      const all = new Map([["", usual], ...pairs]);
      if (filters[key] && !all.has(filters[key])) all.set(filters[key], filters[key]);
      fill(
        select,
        [...all].map(([value, text]) => html("option", { value }, text)),
      ).value = filters[key] ?? "";
    }
    show([]);
    Promise.resolve(options).then(show, () => (choices = undefined));
    return select;
  }

  const chip = (key, text) =>
    html("button", { class: "chip", title: "Remove this filter", click: () => choose(key, "") }, text, " ×");
  const entityChip = filters.entity && html("span", {});
  if (entityChip) {
    const show = () => fill(entityChip, chip("entity", nameOf(filters.entity)));
    learnNames([filters.entity]).then(show, show);
  }

  choices ??= { predicates: findPredicates().then((all) => all.map(({ iri }) => iri)), classes: findClasses() };
  const { key, words, usual, others } = BOUNDS[review];
  const bound = (value) => `${words} ${Math.round(100 * value)}%`;
  return html(
    "div",
    { class: "filters", role: "group", "aria-label": "Filters" },
    menu("predicate", "Predicate", choices.predicates.then(named)),
    menu("class", "Class", choices.classes.then(named)),
    menu(
      key,
      "Confidence",
      others.map((value) => [String(value), bound(value)]),
      bound(usual),
    ),
    entityChip || entityField((entity) => choose("entity", entity)),
    filters.group && chip("group", filters.group),
  );
}

/** Those that would read the same are written out. */
function named(iris) {
  const byName = Map.groupBy(iris, spoken);
  return iris
    .map((iri) => [iri, byName.get(spoken(iri)).length > 1 ? written(iri) : spoken(iri)])
    .sort(([, a], [, b]) => a.localeCompare(b));
}

function entityField(choose) {
  const options = html("datalist", { id: "entities" });
  const best = async (top) => (await findEntities(input.value, { top }).catch(() => ({}))).matches ?? [];
  async function offer() {
    input.setCustomValidity("");
    const [typed, matches] = [input.value, await best(10)];
    const option = ({ entity }) => html("option", { value: written(entity) }, labelOf(entity));
    if (input.value === typed) fill(options, matches.filter(({ entity }) => !isBlank(entity)).map(option));
  }
  async function take() {
    const [match] = await best(1);
    if (match) return choose(match.entity);
    input.setCustomValidity(input.value && "No entity has this name.");
    input.reportValidity();
  }
  const input = html("input", {
    list: "entities",
    placeholder: "Any entity",
    "aria-label": "Entity",
    input: offer,
    change: take,
  });
  return [input, options];
}
