// How a query was answered, from /explain: for each block, its DAG and what stayed exact.

import { dagView } from "./dag.js";
import { counted, duration, figure, html, note } from "../dom.js";
import { explain } from "../endpoint.js";
import { learnNames } from "../names.js";

const LEGEND = { anchor: "given", middle: "on the way", target: "asked for" };

export async function planView(text) {
  const { blocks, milliseconds } = await explain(text);
  if (!blocks.length)
    return note(`Nothing is predicted: Oxigraph answers exactly, in ${duration(milliseconds.total)}.`);
  const slots = blocks.flatMap(({ dag }) => dag.flatMap(({ edges }) => edges.flatMap(Object.values)));
  await learnNames(slots.filter((slot) => slot.startsWith("<")).map((slot) => slot.slice(1, -1)));
  return blocks.map(blockView);
}

function blockView({ at, dag, anchors, exact, predicted, intersecting, milliseconds }) {
  const supplied = anchors.flatMap(({ variables }) => variables);
  const facts = [
    `${counted(predicted, "predicted row")} in ${duration(milliseconds)}`,
    `Entities whose boxes intersect the query's: ${figure(intersecting)}`,
    ...anchors
      .filter(({ variables }) => variables.length)
      .map(({ variables, bindings }) => `The rest of the query gives ${counted(bindings, "value")} of ${variables}`),
    ...exact.map(({ pattern, reason }) => [html("code", {}, pattern), ` stays exact: ${reason}`]),
  ];
  const legend = Object.entries(LEGEND).map(([kind, text]) => html("span", { class: kind }, text));
  return html(
    "section",
    { class: "block" },
    html("h3", {}, `The block at ${at}`),
    dag.map((branch, number) => [number > 0 && html("p", { class: "or" }, "or"), dagView(branch, supplied)]),
    dag.length > 0 && html("p", { class: "legend" }, legend),
    html(
      "ul",
      {},
      facts.map((fact) => html("li", {}, fact)),
    ),
  );
}
