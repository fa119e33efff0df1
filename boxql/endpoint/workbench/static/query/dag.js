// A picture of one branch of a query DAG. What is given is on the left, and what is asked for on the right.
// On a phone it runs from top to bottom.

import { clipped, html, svg } from "../dom.js";
import { nameOf } from "../names.js";

const NODE = { width: 156, height: 36, letters: 20 };
const STEP = { x: 316, y: 108 };
const PHONE = matchMedia("(width < 40rem)");
// How far apart the edges between the same two nodes bend.
const BEND = 64;

const slotName = (slot) => (slot.startsWith("<") ? nameOf(slot.slice(1, -1)) : slot);

export function dagView({ edges, targets }, supplied) {
  const kindOf = (slot) =>
    slot.startsWith("<") || supplied.includes(slot) ? "anchor" : targets.includes(slot) ? "target" : "middle";
  const slots = [...new Set(edges.flatMap(({ subject, object }) => [object, subject]))];
  const places = layOut(edges, [...slots.filter((slot) => kindOf(slot) === "target").reverse(), ...slots]);
  if (PHONE.matches) for (const [slot, place] of places) places.set(slot, upright(place));
  const curves = edges.map((edge) => curve(edge, edges, places));

  const points = [...places.values(), ...curves.map(({ middle }) => middle)];
  const span = (axis, margin) => {
    const all = points.map((point) => point[axis]);
    return [Math.min(...all) - margin, Math.max(...all) - Math.min(...all) + 2 * margin];
  };
  const [[left, width], [top, height]] = [span("x", NODE.width / 2 + 2), span("y", NODE.height)];
  const description = edges.map((edge) => [edge.subject, edge.predicate, edge.object].map(slotName).join(" "));
  const picture = svg(
    "svg",
    { viewBox: [left, top, width, height].join(" "), width, height, role: "img", "aria-label": description.join(", ") },
    curves.map((shape, at) => edgeView(shape, edges[at].predicate)),
    [...places].map(([slot, place]) => nodeView(slot, place, kindOf(slot))),
  );
  return html("div", { class: "dag" }, picture);
}

/** Lays out a spanning tree from each root that is not yet reached. A node is level with the middle of its children. */
function layOut(edges, roots) {
  const places = new Map();
  let leaves = 0;
  function place(slot, depth) {
    const ends = edges.flatMap(({ subject, object }) =>
      slot === subject ? [object] : slot === object ? [subject] : [],
    );
    const children = [...new Set(ends)].filter((end) => !places.has(end) && end !== slot);
    for (const reached of [slot, ...children]) places.set(reached, null);
    const levels = children.length ? children.map((child) => place(child, depth + 1)) : [STEP.y * leaves++];
    places.set(slot, { x: -depth * STEP.x, y: (levels[0] + levels.at(-1)) / 2 });
    return places.get(slot).y;
  }
  for (const root of roots) if (!places.has(root)) place(root, 0);
  return places;
}

const upright = ({ x, y }) => ({ x: (y / STEP.y) * (NODE.width + 12), y: (x / STEP.x) * STEP.y });

/** The path of an edge, and the place and heading of its middle. */
function curve(edge, edges, places) {
  const pair = ({ subject, object }) => [subject, object].sort().join();
  const parallel = edges.filter((other) => pair(other) === pair(edge));
  const [from, to] = [places.get(edge.subject), places.get(edge.object)];
  const order = parallel.indexOf(edge);
  if (from === to) {
    const rise = BEND * (order + 1);
    const path = `M${from.x - 30},${from.y} c-40,${-rise} 100,${-rise} 60,0`;
    return { path, middle: { x: from.x, y: from.y - 0.75 * rise }, angle: 0 };
  }
  const side = order - (parallel.length - 1) / 2;
  // Within a column, an edge goes round any node that lies between its ends.
  const detour = Math.abs(from.y - to.y) < 2 * STEP.y ? 0 : NODE.width * 1.4;
  const bend = from.x === to.x ? { x: detour + NODE.width * side, y: 0 } : { x: 0, y: BEND * side };
  const at = (share) => ({ x: (from.x + to.x) / 2 + share * bend.x, y: (from.y + to.y) / 2 + share * bend.y });
  const path = `M${from.x},${from.y} Q${at(1).x},${at(1).y} ${to.x},${to.y}`;
  return { path, middle: at(0.5), angle: (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI };
}

function edgeView({ path, middle: { x, y }, angle }, predicate) {
  const arrow = svg("polygon", { points: "-5,-5 6,0 -5,5", transform: `translate(${x} ${y}) rotate(${angle})` });
  return svg("g", { class: "edge" }, svg("path", { d: path }), arrow, caption(predicate, x, y - 16));
}

function nodeView(slot, { x, y }, kind) {
  const { width, height } = NODE;
  const box = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 8 });
  return svg("g", { class: kind }, box, caption(slot, x, y));
}

function caption(slot, x, y) {
  return svg("text", { x, y }, svg("title", {}, slot), clipped(slotName(slot), NODE.letters));
}
