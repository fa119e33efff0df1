// Why a fact is likely or not: each reason in words, with a picture of its path.

import { failure, html } from "./dom.js";
import { evidence } from "./endpoint.js";
import { factLine, factView, learnTerms, predicateView, termSyntax, termView } from "./terms.js";

/** The reasons for and against a fact. `cited` gathers the keys of the facts that they show. */
export async function reasonsView(fact, cited = new Set()) {
  const { reasons, error } = await evidence(fact.map(termSyntax)).catch((error) => ({ error }));
  if (error) return failure(error);
  await learnTerms([fact, ...reasons.flatMap(({ facts }) => facts)].flat());
  for (const step of reasons.flatMap(({ facts }) => facts)) cited.add(factLine(step));
  const views = reasons.map(({ text, supports, facts }) => {
    const side = supports ? "for" : "against";
    const words = html("p", { dir: "auto" }, html("b", {}, side), " ", text);
    return html("div", { class: `reason ${side}` }, words, facts.length > 0 && pathView(fact, facts));
  });
  const supported = reasons.some(({ supports }) => supports);
  return [views, !supported && html("p", { class: "reason" }, "No stored path speaks for it.")];
}

/** A guess that a query's row rests on: the reasons for each fact that it assumes, and the stored facts on its way. */
export async function guessView({ assumed, stored }, controls) {
  const cited = new Set();
  const reasons = await Promise.all(assumed.map((fact) => reasonsView(fact, cited)));
  const others = stored.filter((fact) => !cited.has(factLine(fact)));
  await learnTerms([...assumed, ...others].flat());
  const heading = (lead, fact, more) => html("p", { class: "claim" }, html("b", {}, lead), factView(fact), more);
  return [
    assumed.map((fact, at) => [
      heading("Assumed", fact, controls?.(fact)),
      html("div", { class: "paths" }, reasons[at]),
    ]),
    others.map((fact) => heading("Stored", fact)),
  ];
}

const same = (a, b) => termSyntax(a) === termSyntax(b);

/** The terms in the order of a walk along the facts, each with the step that led to it. A gap starts a new walk. */
function walk(start, facts) {
  const stops = [];
  facts.forEach(([subject, predicate, object], at) => {
    let here = stops.at(-1)?.term;
    if (!here || ![subject, object].some((end) => same(end, here))) {
      const leadsOn = (end) => facts[at + 1]?.some((term) => same(term, end));
      const backwards = same(object, start) || (!same(subject, start) && leadsOn(subject) && !leadsOn(object));
      stops.push({ term: (here = backwards ? object : subject) });
    }
    const forwards = same(subject, here);
    stops.push({ term: forwards ? object : subject, predicate, forwards });
  });
  return stops;
}

/** The stored facts as a line from top to bottom, and the fact in question as a dashed link beside it. */
function pathView([subject, predicate, object], facts) {
  const stops = walk(subject, facts);
  const place = (term) => stops.findIndex((stop) => same(stop.term, term));
  const ends = [subject, object];
  // An end that the path does not reach is drawn next to the other end.
  const loose = ends.filter((end) => place(end) < 0);
  for (const term of loose) stops[ends.some((end) => place(end) === 0) ? "unshift" : "push"]({ term });

  const parts = stops.flatMap(({ term, predicate, forwards }, at) => {
    const arrow = predicate && [
      html("i", { "aria-label": forwards ? "to" : "from" }, forwards ? "↓" : "↑"),
      predicateView(predicate),
    ];
    const step = at > 0 && html("div", { class: predicate ? "step" : "gap" }, arrow);
    return [
      step,
      html(
        "div",
        { class: ends.some((end) => same(end, term)) ? "stop end" : "stop" },
        html("span", {}, termView(term)),
      ),
    ];
  });
  const [first, last] = ends.map(place).sort((a, b) => a - b);
  const direction = place(subject) === first ? "↓" : "↑";
  const link = html("div", { class: "question" }, html("span", {}, predicateView(predicate), `? ${direction}`));
  link.style.gridRow = `${2 * first + 1} / ${2 * last + 2}`;
  return html("figure", { class: "path", "aria-label": "Path" }, parts, link);
}
