"""What a query or update may not do, decided on its parse tree before any of it runs."""

from collections.abc import Collection, Set

from pyoxigraph import NamedNode

from boxql.errors import Forbidden
from boxql.grammar.spellings import NAMESPACE, is_hint_service
from boxql.grammar.tree import Tree, child, children, find, invalid, iri, paths, place


def check_addresses(tree: Tree, allowed: Collection[str]) -> None:
    """No URL is fetched unless it is allowed by name."""
    for clause in find(tree, "service", "load"):
        keyword, address = clause.data.upper(), iri(clause)
        if address is None:
            raise Forbidden(f"SERVICE at {place(clause)} must name its address, so that --allow-service can be checked")
        if address.value in allowed or is_hint_service(clause):
            continue
        if keyword == "SERVICE" and address.value.startswith(NAMESPACE):
            raise invalid(clause, f"{address} is no service. The hint is SERVICE <{NAMESPACE}approx>")
        raise Forbidden(f"{keyword} at {place(clause)} is not allowed. It needs --allow-service {address.value}")


def check_writes(update: Tree, excluded: Set[NamedNode]) -> None:
    """A guess is written only where it cannot pass for a fact, nor train the next model."""
    for operation in children(update, "modify"):
        if not find(operation, "block"):
            continue
        if delete := child(operation, "delete"):
            raise invalid(delete, "an update with APPROX may only insert")
        default = next(map(iri, children(operation, "with_graph")), None)
        for *_, parent, _, triples in paths(children(operation, "insert")[0], "triples"):
            if (iri(parent) if parent.data == "graph_quads" else default) not in excluded:
                graphs = ", ".join(sorted(map(str, excluded)))
                raise invalid(
                    triples, f"an update with APPROX may only insert into a graph excluded from training: {graphs}"
                )
