"""What overrules the model on one dataset."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyoxigraph import Literal, NamedNode, Quad

from boxql.embed.graph import Graph
from boxql.embed.predict.rulings import Listed, LiteralPlaces, Ruling
from boxql.model.schema.schema import Schema
from boxql.model.vocabulary import Vocabulary
from boxql.store.labels import Visible
from boxql.store.snapshot import Snapshot


def rulings_of(
    snapshot: Snapshot, visible: Visible, vocabulary: Vocabulary, graph: Graph, barred: Graph | None = None
) -> list[Ruling]:
    """The strongest first. `barred` are facts that were deleted, or are stored outside the dataset."""

    def stated(subject: Any, predicate: NamedNode | None, object_: Any) -> Iterator[Quad]:
        quads = snapshot.store.quads_for_pattern(subject, predicate, object_)
        return (quad for quad in quads if visible(quad.graph_name))

    rulings: list[Ruling] = []
    if len(vocabulary.categories):
        is_literal = np.fromiter((isinstance(term, Literal) for term in vocabulary.entities.terms), bool)
        rulings.append(LiteralPlaces.of(graph, is_literal))
    rulings.append(Schema.of(graph, vocabulary, stated))
    if barred:
        rulings.append(Listed(barred, true=False))
    return rulings
