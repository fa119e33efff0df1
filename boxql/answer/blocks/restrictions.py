"""To the model, a restriction on a property is a link with a derived predicate. No query ever sees that predicate."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pyoxigraph import NamedNode, Variable

from boxql.answer.question import Predictions, Question
from boxql.grammar.dag import Branch, Edge, Restriction
from boxql.model.schema.restrictions import derived, restricted

if TYPE_CHECKING:
    from boxql.answer.predictor import Predictor


def predict(predictor: Predictor, question: Question) -> Predictions:
    """A variable ranges over the restricted properties where it is one of a restriction, and else over plain ones."""
    slots = {edge.predicate for branch in question.branches for edge in branch}
    properties, allowed = restricting(question.branches), dict(question.allowed)
    for name in slots:
        if isinstance(name, Variable):
            terms: Iterable[Any] = predictor.vocabulary.predicates.terms
            if name in allowed:
                terms = map(_derived, allowed[name]) if name in properties else allowed[name]
            allowed[name] = {term for term in terms if bool(restricted(term)) == (name in properties)}
    branches = tuple(tuple(map(_link, branch)) for branch in question.branches)
    if not properties:
        return predictor.predict(replace(question, branches=branches, allowed=allowed))
    seeds = [
        tuple(_derived(term) if name in properties else term for name, term in zip(question.seeded, seed, strict=True))
        for seed in question.seeds
    ]
    found = predictor.predict(replace(question, branches=branches, allowed=allowed, seeds=seeds))
    return replace(found, rows=[tuple(restricted(term) or term for term in row) for row in found.rows])


def restricting(branches: Iterable[Branch]) -> set[Variable]:
    """The variables that stand for the property of a restriction."""
    slots = (edge.predicate for branch in branches for edge in branch if isinstance(edge, Restriction))
    return {slot for slot in slots if isinstance(slot, Variable)}


def _link(edge: Edge) -> Edge:
    return Edge(edge.subject, _derived(edge.predicate), edge.object) if isinstance(edge, Restriction) else edge


def _derived(term: Any) -> Any:
    return derived(term) if isinstance(term, NamedNode) else term
