"""The SPARQL Update that carries a curator's verdicts into the data, of this store or of the one that it copies."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pyoxigraph import BlankNode, DefaultGraph, NamedNode, Quad, Store

from boxql.answer.patch import restrictions
from boxql.answer.patch.blank_nodes import blank_nodes, description, pattern
from boxql.model.options import TrainingOptions
from boxql.model.schema.restrictions import restricted
from boxql.store.snapshot import Snapshot
from boxql.store.terms import placed
from boxql.store.verdicts import ACCEPTED, REJECTED, VERDICTS

# Facts that are looked at to choose the graph for a new one.
NEIGHBOURS = 100
UNNAMEABLE = "SPARQL cannot name a blank node, and no facts around this one single it out"


class Patch(NamedTuple):
    text: str
    notices: tuple[str, ...]


def patch(folder: Path, snapshot: Snapshot) -> Patch:
    """Deletes the rejected facts that are stored, and inserts the accepted ones that are not. It can be run twice."""
    store, aside = snapshot.store, TrainingOptions.read(folder).excluded | VERDICTS
    rejected = {quad.triple for quad in store.quads_for_pattern(None, None, None, REJECTED)}
    deleted = {quad for fact in rejected for quad in store.quads_for_pattern(*fact) if quad.graph_name not in VERDICTS}
    deleted |= {placed(fact, graph) for fact in rejected for graph in restrictions.graphs_with(store, fact, VERDICTS)}
    accepted = (quad for quad in store.quads_for_pattern(None, None, None, ACCEPTED) if quad.triple not in rejected)
    missing = [quad for quad in accepted if not any(_graphs(store.quads_for_pattern(*quad.triple), aside))]
    missing = [quad for quad in missing if not any(restrictions.graphs_with(store, quad.triple, aside))]

    changes: list[tuple[str, Quad, list[Quad]]] = [("DELETE", quad, [*snapshot.as_written([quad])]) for quad in deleted]
    graph_of = cache(partial(_commonest_graph, store, aside))
    for quad in missing:
        # A new fact goes beside its subject's like facts; or else beside any of its facts, or of its predicate's.
        subject, predicate = quad.subject, quad.predicate
        home = graph_of(subject, predicate) or graph_of(subject, None) or graph_of(None, predicate) or DefaultGraph()
        changes.append(
            ("INSERT", placed(quad.triple, home), [placed(q.triple, home) for q in snapshot.as_written([quad])])
        )

    ground: dict[str, list[Quad]] = defaultdict(list)
    operations, left_out, counts = [], [], Counter[str]()
    for verb, quad, forms in sorted(changes, key=lambda change: (change[0], str(change[1]))):
        is_restriction = restricted(quad.predicate) and quad not in store
        if is_restriction and not blank_nodes(quad):
            operations.append(restrictions.operation(verb, quad))
        elif not blank_nodes(quad):
            ground[verb] += forms
        elif not is_restriction and (around := description(store, quad, unusable=deleted, aside=aside)):
            operations.append(_modify(verb, forms, [*snapshot.as_written(around)]))
        else:
            left_out.append(f"{verb} {quad.triple}")
            continue
        counts[verb] += 1
    operations += [f"{verb} DATA {_block(quads, {})}" for verb, quads in ground.items()]

    comments = [f"Facts to delete: {counts['DELETE']:,}. Facts to insert: {counts['INSERT']:,}."]
    # Some parsers read an escape such as \u000A even in a comment.
    comments += [f"Left out, since {UNNAMEABLE}: {change}".replace("\\", "/") for change in left_out]
    text = "".join(f"# {comment}\n" for comment in comments) + " ;\n".join(operations) + "\n" * bool(operations)
    notice = f"The patch leaves out {len(left_out):,} of the verdicts, and lists them in its comments: {UNNAMEABLE}."
    return Patch(text, (notice,) if left_out else ())


def _graphs(quads: Iterable[Quad], aside: Set[NamedNode]) -> Iterator[Any]:
    return (quad.graph_name for quad in quads if quad.graph_name not in aside)


def _commonest_graph(store: Store, aside: Set[NamedNode], subject: Any, predicate: Any) -> Any:
    graphs = _graphs(store.quads_for_pattern(subject, predicate, None), aside)
    counts = Counter(islice((graph for graph in graphs if not isinstance(graph, BlankNode)), NEIGHBOURS))
    return max(sorted(counts, key=str), key=counts.__getitem__, default=None)


def _modify(verb: str, quads: list[Quad], around: list[Quad]) -> str:
    nodes = dict.fromkeys(node for quad in around for node in blank_nodes(quad))
    variables = {node: f"?blank{number}" for number, node in enumerate(nodes, 1)}
    filters = [f"FILTER(isBlank({variable}))" for variable in variables.values()]
    return f"{verb} {_block(quads, variables)} WHERE {_block(around, variables, filters)}"


def _block(quads: Iterable[Quad], variables: dict[Any, str], filters: Iterable[str] = ()) -> str:
    by_graph = defaultdict(list)
    for quad in quads:
        by_graph[quad.graph_name].append(pattern(quad.triple, variables))
    lines = by_graph.pop(DefaultGraph(), [])
    for graph, triples in by_graph.items():
        lines += [f"GRAPH {variables.get(graph, graph)} {{", *(f"  {triple}" for triple in triples), "}"]
    return "{\n" + "".join(f"  {line}\n" for line in (*lines, *filters)) + "}"
