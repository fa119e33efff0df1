"""What the page asks of the workers, beside queries. Terms come in N-Triples syntax, and go out as in SPARQL's JSON."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from pyoxigraph import DefaultGraph, NamedNode, Quad

from boxql.model.options import TrainingOptions
from boxql.model.schema.restrictions import restricted
from boxql.store.labels import Entity, Labels, labels_of
from boxql.store.name_index import NameIndex, Search
from boxql.store.names import distinction, local_name
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE, read_entity, term_json
from boxql.store.verdicts import VERDICTS

# Facts that an entity's page shows in each direction.
FACTS = 1000


def names(folder: Path, snapshot: Snapshot, terms: list[str], language: str) -> list[dict[str, str]]:
    labels = labels_of(snapshot, TrainingOptions.read(folder).labels)
    return [_name(snapshot, labels, read_entity(term), language) for term in terms]


def search_page(index: NameIndex, snapshot: Snapshot, search: Search, language: str) -> dict[str, Any]:
    labels = labels_of(snapshot, index.chosen)
    count, matches = index.find(search)
    rows = [
        {"entity": term_json(entity), "matched": matched, **_name(snapshot, labels, entity, language)}
        for entity, matched in matches
    ]
    return {"count": count, "matches": rows}


def facts(folder: Path, snapshot: Snapshot, term: str) -> dict[str, Any]:
    """An entity's facts in all graphs. Those `aside` are verdicts, or in a graph that is excluded from training."""
    entity, match = read_entity(term), snapshot.store.quads_for_pattern
    aside = TrainingOptions.read(folder).excluded | VERDICTS
    uses = match(None, entity, None) if isinstance(entity, NamedNode) else ()

    def rows(quads: Iterable[Quad]) -> dict[str, Any]:
        some = list(islice(quads, FACTS + 1))
        return {
            "rows": [_row(quad) | {"aside": quad.graph_name in aside} for quad in some[:FACTS]],
            "more": bool(some[FACTS:]),
        }

    return {"outward": rows(match(entity, None, None)), "inward": rows(match(None, None, entity)), "uses": rows(uses)}


def _row(quad: Quad) -> dict[str, Any]:
    parts = zip(("subject", "predicate", "object", "graph"), quad, strict=True)
    return {part: term_json(term) for part, term in parts if not isinstance(term, DefaultGraph)}


def _name(snapshot: Snapshot, labels: Labels, entity: Entity, language: str) -> dict[str, str]:
    """Its `label`, and a `distinction` if others have the same. A blank node without one has a class, its `kind`."""
    if property_ := restricted(entity):
        own = labels.best(property_, language)
        return {"label": f"{own.text if own else local_name(property_.value)} some"}
    if label := labels.best(entity, language):
        others = labels.namesakes(entity, label)
        return {"label": label.text} | ({"distinction": distinction(entity, others)} if others else {})
    if not isinstance(entity, NamedNode):
        for _, _, kind, graph in snapshot.store.quads_for_pattern(entity, TYPE, None):
            if isinstance(kind, NamedNode) and graph not in VERDICTS:
                return {"kind": kind.value}
    return {}
