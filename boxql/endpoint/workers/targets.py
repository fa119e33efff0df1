"""The target of a Graph Store request, as readers and the writer both check it."""

from pyoxigraph import NamedNode, Store

from boxql.endpoint.replies import Refusal
from boxql.store.loading import graph_name


def require_graph(store: Store, name: str | None) -> None:
    if isinstance(graph := graph_name(name), NamedNode) and not store.contains_named_graph(graph):
        raise Refusal(404, f"There is no graph {graph}.")
