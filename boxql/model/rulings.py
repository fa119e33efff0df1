"""What overrules the model on one dataset."""

from collections.abc import Iterator
from typing import Any

from pyoxigraph import NamedNode, Quad

from boxql.embed.graph import Graph
from boxql.embed.predict.rulings import Listed, LiteralPlaces, Ruling
from boxql.model.schema.schema import Habits, Schema
from boxql.model.verdicts import rejected_facts
from boxql.model.vocabulary import Vocabulary
from boxql.store.labels import Visible
from boxql.store.snapshot import Snapshot
from boxql.store.terms import placed
from boxql.store.verdicts import REJECTED


def rulings_of(
    snapshot: Snapshot,
    visible: Visible,
    vocabulary: Vocabulary,
    graph: Graph,
    barred: Graph | None = None,
    habits: Habits | None = None,
) -> list[Ruling]:
    """The strongest first. `barred` are facts that were deleted, or are stored outside the dataset."""

    def stated(subject: Any, predicate: NamedNode | None, object_: Any) -> Iterator[Quad]:
        for quad in snapshot.store.quads_for_pattern(subject, predicate, object_):
            if visible(quad.graph_name) and not (len(rejected) and placed(quad.triple, REJECTED) in snapshot.store):
                yield quad

    rulings: list[Ruling] = []
    predicates, rejected = graph.relations // 2, rejected_facts(snapshot, vocabulary)
    if len(rejected):
        listed = Graph.of(rejected[rejected[:, 1] < predicates], graph.entities, predicates)
        rulings.append(Listed(listed, False, "it was rejected"))
    if len(vocabulary.categories):
        rulings.append(LiteralPlaces.of(graph, vocabulary.are_literals()))
    rulings.append(Schema.of(graph, vocabulary, stated, habits))
    if barred:
        rulings.append(Listed(barred, true=False))
    return rulings
