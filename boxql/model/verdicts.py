"""A curator's verdicts, as the model's ids."""

from dataclasses import replace

import numpy as np
from pyoxigraph import NamedNode

from boxql.embed.graph import Floats, Graph, Ids, among
from boxql.embed.predict.link_predictor import LinkPredictor
from boxql.embed.predict.rulings import Listed
from boxql.embed.predict.verdicts import Correction, Judged, Verdicts
from boxql.model.vocabulary import Vocabulary
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import ACCEPTED, REJECTED


def rejected_facts(snapshot: Snapshot, vocabulary: Vocabulary) -> Ids:
    return _facts_in(REJECTED, snapshot, vocabulary)


def judged_facts(snapshot: Snapshot, vocabulary: Vocabulary) -> Judged:
    rejected = rejected_facts(snapshot, vocabulary)
    return Judged(less(_facts_in(ACCEPTED, snapshot, vocabulary), rejected), rejected)


def _facts_in(graph: NamedNode, snapshot: Snapshot, vocabulary: Vocabulary) -> Ids:
    """Those whose terms have ids. No other could be predicted."""
    entity, predicate = vocabulary.entities.ids.get, vocabulary.predicates.ids.get
    quads = snapshot.store.quads_for_pattern(None, None, None, graph)
    rows = [(entity(quad.subject, -1), predicate(quad.predicate, -1), entity(quad.object, -1)) for quad in quads]  # type: ignore[arg-type]
    facts = np.array(rows, np.int64).reshape(-1, 3)
    return facts.compress((facts >= 0).all(1), 0)


def in_data(links: Ids, vocabulary: Vocabulary) -> Ids:
    """The links [n, 4] that are no verdicts."""
    return links.compress(links[:, 3] != vocabulary.graphs.ids.get(ACCEPTED, -1), 0)


def less(facts: Ids, others: Ids) -> Ids:
    """The rows that do not begin with one of a few other facts."""
    near = np.flatnonzero(np.isin(facts[:, 0], others[:, 0]))
    gone = near[among(facts[near, :3], others[:, :3])]
    return np.delete(facts, gone, 0) if len(gone) else facts


def heeding(
    links: LinkPredictor, unjudged: LinkPredictor, accepted: Ids, rejected: Ids, stored: Ids, deleted: Ids
) -> LinkPredictor:
    """The predictor's graph must hold the accepted facts already, and its rulings must forbid the rejected ones.

    `unjudged` knows of no verdict. `stored` has at least the judged facts that are in the data.
    """

    def graph(facts: Ids) -> Graph:
        return Graph.of(facts, links.graph.entities, links.graph.relations // 2)

    def doubt(facts: Ids) -> Floats:
        return 1 - plain.soundness(facts)

    plain, is_kept = replace(links, rulings=()), among(accepted, stored)
    # A patch deletes the stored facts that were rejected, which must not undo what they taught.
    wrong = rejected[among(rejected, np.concatenate([stored, deleted]))]
    verdicts = Verdicts(
        accepted,
        graph(accepted[~is_kept]),
        unjudged.graph,
        Correction(links.graph, unjudged.confidence, unjudged.reasons, unjudged.profile, True, accepted, rejected),
        Correction(links.graph, doubt, plain.reasons, plain.profile, False, wrong, accepted[is_kept]),
    )
    return replace(links, rulings=[Listed(graph(accepted), True, "it was accepted"), *links.rulings], verdicts=verdicts)
