"""What readers and the writer both make of a request and of the server's settings."""

from pyoxigraph import NamedNode, Store

from boxql.answer.engine import EngineSettings
from boxql.endpoint.replies import Refusal
from boxql.endpoint.settings import Settings
from boxql.store.loading import graph_name


def engine_settings(settings: Settings) -> EngineSettings:
    return EngineSettings(settings.union_default_graph, settings.allow_service, settings.fallback)


def require_graph(store: Store, name: str | None) -> None:
    if isinstance(graph := graph_name(name), NamedNode) and not store.contains_named_graph(graph):
        raise Refusal(404, f"There is no graph {graph}.")
