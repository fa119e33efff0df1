"""Recording verdicts. Unlike a SPARQL update, this can name the store's blank nodes."""

from pyoxigraph import BlankNode, RdfFormat, Store, parse

from boxql.errors import InvalidInput
from boxql.store.terms import Graph, placed
from boxql.store.transaction import Transaction
from boxql.store.verdicts import VERDICTS


def judge(transaction: Transaction, document: bytes, verdict: Graph | None) -> None:
    """Puts the facts of an N-Triples document in one graph of verdicts and out of the other; with None, out of both."""
    try:
        facts = [quad.triple for quad in parse(document, RdfFormat.N_TRIPLES)]
    except SyntaxError as error:
        raise InvalidInput(f"The facts are not N-Triples: {error.msg}") from None
    for term in (term for fact in facts for term in fact):
        if isinstance(term, BlankNode) and not _occurs(transaction.store, term):
            raise InvalidInput(f"The store has no blank node {term}. Use the labels that its query results give.")
    for graph in VERDICTS:
        (transaction.add if graph == verdict else transaction.remove)(placed(fact, graph) for fact in facts)


def _occurs(store: Store, node: BlankNode) -> bool:
    return any(store.quads_for_pattern(node, None, None)) or any(store.quads_for_pattern(None, None, node))
