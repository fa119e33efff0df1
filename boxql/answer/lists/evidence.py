"""What the model says of one fact, as JSON."""

from typing import Any

import numpy as np
from pyoxigraph import RdfFormat, parse

from boxql.answer.lists.kinds import Wrong
from boxql.answer.predictor import Predictor
from boxql.errors import InvalidInput
from boxql.store.terms import term_json
from boxql.store.verdicts import REJECTED, VERDICTS


def evidence(predictor: Predictor, terms: tuple[str, ...]) -> dict[str, Any]:
    """The terms are in N-Triples syntax. There is no confidence for a fact with a term that the model does not know."""
    try:
        [(subject, predicate, object_, _)] = parse(f"{' '.join(terms)} .", RdfFormat.N_TRIPLES)
    except SyntaxError, ValueError:
        raise InvalidInput("Give a subject, a predicate and an object, each as N-Triples writes it.") from None
    links, wording = predictor.search.links, predictor.wording
    graphs = {quad.graph_name for quad in wording.snapshot.store.quads_for_pattern(subject, predicate, object_)}
    stored = any(wording.visible(graph) and graph not in VERDICTS for graph in graphs)
    ends = predictor.entities([subject, object_])
    facts = np.c_[ends[:1], predictor.predicates([predicate]), ends[1:]]
    if (facts < 0).any():
        return {"confidence": None, "stored": stored, "reasons": []}
    stored = stored or bool(links.is_stored(facts)[0])  # A restriction is stored, though not as one triple.
    reasons = [
        {"text": told.text, "supports": told.supports, "facts": [[*map(term_json, fact)] for fact in told.facts]}
        for told in wording.case(links.reasons(facts)[0]).reasons
    ]
    confidence = Wrong(links).soundness(facts) if stored and REJECTED not in graphs else links.confidence(facts)
    return {"confidence": float(confidence[0]), "stored": stored, "reasons": reasons}
