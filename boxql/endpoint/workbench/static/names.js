// What to call an entity. An entity is given by its IRI, or as `_:label` if it is a blank node.

import { names } from "./endpoint.js";
import { localName, written } from "./sparql.js";

// For each entity, what the server says: its `label` and `distinction`, or the `kind` of a blank node.
const known = new Map();
// Those that were asked about since the store last changed. The others keep their names until they are asked again.
let current = new Set();

export const isBlank = (entity) => entity.startsWith("_:");

export const doubtNames = () => (current = new Set());

export function remember(entity, name) {
  known.set(entity, name);
  current.add(entity);
}

/** Makes the names of these entities known to the functions below. */
export async function learnNames(entities) {
  const unknown = [...new Set(entities)].filter((entity) => !current.has(entity));
  if (!unknown.length) return;
  const found = await names(unknown);
  unknown.forEach((entity, at) => remember(entity, found[at]));
  await learnNames(found.flatMap(({ kind }) => kind ?? []));
}

export const labelOf = (entity) => known.get(entity)?.label;

/** What tells it from other entities that have the same label. */
export const distinctionOf = (entity) => known.get(entity)?.distinction;

export function nameOf(entity) {
  const { label, kind } = known.get(entity) ?? {};
  if (label) return label;
  if (isBlank(entity)) return `${kind ? `${spoken(kind)} ` : ""}${entity.slice(0, 8)}`;
  const short = written(entity);
  if (!short.startsWith("<")) return short;
  // Where IRIs are paths, such as …/123/production, the last part alone often names a thousand entities.
  return entity.match(/^https?:\/\/[^/]+.*?(#[^#/]+|(\/[^/]+)?\/[^/#]+\/?)$/i)?.[1].replace(/^/, "…") ?? entity;
}

/** A predicate or a class in running text. */
export const spoken = (iri) =>
  labelOf(iri) ||
  localName(iri)
    .replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)
    .replaceAll("_", " ");
