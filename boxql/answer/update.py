"""SPARQL Update. Oxigraph cannot say what an update changed, so each operation is carried out here, quad by quad."""

from collections.abc import Collection, Iterable, Iterator

from pyoxigraph import DefaultGraph, Quad, QuerySolutions

from boxql.answer.dataset import evaluation_errors
from boxql.answer.engine import Engine
from boxql.answer.query import Query
from boxql.answer.templates import Origins, Solution, Template, scratch_quads
from boxql.errors import InvalidInput, LimitExceeded
from boxql.grammar.parser import parse_update
from boxql.grammar.tree import (
    Tree,
    body,
    children,
    find,
    has_keyword,
    invalid,
    iri,
    leaves,
    named,
    paths,
    place,
    tokens,
    write,
)
from boxql.model.options import TrainingOptions
from boxql.store.loading import load
from boxql.store.terms import Graph
from boxql.store.transaction import RDFLIB_DEFAULT, Transaction
from boxql.store.verdicts import VERDICTS
lazy from boxql.answer.download import downloaded


def update(transaction: Transaction, engine: Engine, request: Query) -> list[str]:
    """Runs every operation of a request, and returns the notices. Its dataset is that of `using-graph-uri`."""
    parsed = parse_update(request.text, request.base)
    notices = list(_leave_out_silent_loads(parsed.tree, engine.settings.allow_service))
    _unwrap_rdflib_default(parsed.tree)
    engine.guard(parsed)
    _check_labels(parsed.tree)
    request = request._replace(base=parsed.names.base)
    union = _Union(transaction, engine)
    for operation in children(parsed.tree):
        try:
            notices += _run(transaction, engine, request, operation, union)
        except SyntaxError as error:
            raise invalid(operation, "its triples hold a path, or a term where RDF allows none such") from error
    union.check()
    return notices


class _Union:
    """With --union-default-graph, a fact that is deleted without GRAPH must not go on matching from a named graph.

    That is refused. To delete it from every graph would let one `DELETE WHERE` empty graphs that it never names.
    """

    def __init__(self, transaction: Transaction, engine: Engine) -> None:
        self._transaction, self.is_default = transaction, engine.settings.union_default_graph
        self._hidden = TrainingOptions.read(engine.folder).excluded | VERDICTS if self.is_default else frozenset()
        self._left: list[Quad] = []

    def remove(self, quads: Iterable[Quad], *, reads_union: bool = True) -> None:
        self._transaction.remove(self._noted(quads) if self.is_default and reads_union else quads)

    def check(self) -> None:
        """Called at the end, since a later operation may delete what is left, or insert the fact again."""
        store = self._transaction.store
        for quad in self._left:
            if quad in store and Quad(quad.subject, quad.predicate, quad.object) not in store:
                raise InvalidInput(
                    f"{str(quad.triple)[:300]} is in the graph {quad.graph_name}, so --union-default-graph would still "
                    "show it. A DELETE without GRAPH changes only the store's own default graph. "
                    "Name the graph, or delete from all with GRAPH ?g { ... }."
                )

    def _noted(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        for quad in quads:
            if isinstance(quad.graph_name, DefaultGraph):
                copies = self._transaction.store.quads_for_pattern(*quad.triple)
                self._left += (copy for copy in copies if copy.graph_name not in self._hidden)
            yield quad


def _leave_out_silent_loads(request: Tree, allowed: Collection[str]) -> Iterator[str]:
    """A LOAD SILENT may fail without failing its request. One that is not allowed does so, with a notice."""
    for operation in children(request, "load"):
        if has_keyword(operation, "SILENT") and (address := iri(operation)) and address.value not in allowed:
            request.children.remove(operation)
            yield f"LOAD SILENT at {place(operation)} loaded nothing. It needs --allow-service {address.value}"


def _unwrap_rdflib_default(request: Tree) -> None:
    """rdflib turns each `{ ... }` into `{ GRAPH name { ... } }`, also for the default graph."""
    for *_, braces, clause in reversed(list(paths(request, "graph", "graph_quads"))):
        if iri(clause) == RDFLIB_DEFAULT and len(children(braces)) == 1 and body(clause).data != "block":
            braces.children = body(clause).children


def _check_labels(request: Tree) -> None:
    earlier: set[str] = set()
    inserts = children(request, "insert_data")
    for operation in inserts if inserts[1:] else ():
        labels = [token for token in tokens(operation) if token.type == "BLANK"]
        for label in filter(earlier.__contains__, labels):
            raise invalid(label, f"{label} is also in an earlier INSERT DATA, where it is another blank node")
        earlier.update(labels)


def _run(transaction: Transaction, engine: Engine, request: Query, operation: Tree, union: _Union) -> Iterable[str]:
    match operation.data:
        case "insert_data":
            transaction.add(_data(children(operation)[0]))
        case "delete_data":
            union.remove(_data(_ground(operation)))
        case "delete_where":
            quads = write(_ground(operation))
            modify = children(parse_update(f"DELETE {quads} WHERE {quads}").tree)[-1]
            return _modify(transaction, engine, request, modify, union)
        case "modify":
            return _modify(transaction, engine, request, operation, union)
        case "load":
            return _load(transaction, operation, engine.settings.allow_service)
        case "create":
            # rdflib creates each graph that it opens, so one that exists is no fault.
            transaction.create_graph(_graph(operation))
        case "clear" | "drop":
            _empty(transaction, operation)
        case "add" | "copy" | "move":
            _transfer(transaction, operation, union)
    if (
        union.is_default
        and operation.data in ("clear", "drop", "add", "copy", "move")
        and "DEFAULT" in _kinds(operation)
    ):
        return [f"DEFAULT at {place(operation)} is the store's own default graph, not the union that queries read"]
    return ()


def _kinds(operation: Tree) -> set[str]:
    return {token.type for token in tokens(operation)}


def _modify(transaction: Transaction, engine: Engine, request: Query, operation: Tree, union: _Union) -> Iterable[str]:
    if (request.default_graphs or request.named_graphs) and children(operation, "using", "with_graph"):
        raise invalid(operation, "USING and WITH cannot be combined with using-graph-uri or using-named-graph-uri")
    graph = next(map(iri, children(operation, "with_graph")), None)
    deleting = [Template(_ground(clause), graph) for clause in children(operation, "delete")]
    inserting = [Template(children(clause)[0], graph) for clause in children(operation, "insert")]

    # The model keeps what it reads from a snapshot, so it must be given one that will not change.
    snapshot = transaction.snapshot() if find(operation, "block") else transaction.view()
    with evaluation_errors():
        answer = engine.where(snapshot, operation, request)
        assert isinstance(answer.results, QuerySolutions)
        variables, rows = answer.results.variables, list(answer.results)

    def solutions() -> Iterator[Solution]:
        return (dict(zip(variables, row, strict=True)) for row in rows)

    # The written forms of what is copied are looked up first, since the deletion forgets them.
    origins = Origins(transaction, body(operation)) if inserting and transaction.has_forms else None
    inserted = [
        [*template.fill(solutions(), origins)] if origins else template.fill(solutions()) for template in inserting
    ]
    reads_union = not (request.default_graphs or request.named_graphs or children(operation, "using"))
    for template in deleting:
        union.remove(template.fill(solutions()), reads_union=reads_union)
    for quads in inserted:
        transaction.add(quads)
    return answer.notices


def _data(quads: Tree) -> list[Quad]:
    try:
        return scratch_quads(quads, "INSERT DATA %s")
    except SyntaxError:
        for variable in (token for token in tokens(quads) if token.type == "VAR"):
            raise invalid(variable, "DATA cannot hold a variable. Use DELETE or INSERT with a WHERE") from None
        raise


def _ground(clause: Tree) -> Tree:
    """The quads of a clause that deletes, once Oxigraph has agreed that they hold no blank node."""
    (quads,) = children(clause, "quads")
    try:
        scratch_quads(quads, "DELETE %s WHERE {}")
    except SyntaxError:
        scratch_quads(quads, "INSERT %s WHERE {}")
        raise invalid(quads, "blank nodes are not allowed in what is deleted. Match them with variables") from None
    return quads


def _load(transaction: Transaction, operation: Tree, allowed: Collection[str]) -> Iterable[str]:
    address, *graph = map(named, leaves(operation, "IRI"))
    try:
        with downloaded(address.value, allowed) as source:
            return [f"LOAD at {place(operation)}: {notice}" for notice in load(transaction, source, *graph[:1]).notices]
    except (InvalidInput, LimitExceeded) as error:
        if has_keyword(operation, "SILENT"):
            return [f"LOAD SILENT at {place(operation)} loaded nothing: {error}"]
        raise invalid(operation, f"{address} could not be loaded: {error}") from None


def _empty(transaction: Transaction, operation: Tree) -> None:
    """CLEAR, which keeps the names of graphs, and DROP."""
    names = list(transaction.store.named_graphs()) if not iri(operation) else []
    if has_keyword(operation, "ALL"):
        transaction.drop_all()
        for graph in names if operation.data == "clear" else ():
            transaction.create_graph(graph)
        return
    empty = transaction.clear_graph if operation.data == "clear" else transaction.drop_graph
    for target in names if has_keyword(operation, "NAMED") else [_existing(transaction, operation, _graph(operation))]:
        empty(target)


def _transfer(transaction: Transaction, operation: Tree, union: _Union) -> None:
    """ADD, COPY and MOVE. From a graph that does not exist they change nothing, even if they are SILENT."""
    source, target = map(_graph, children(operation))
    if source == target or not transaction.has_graph(_existing(transaction, operation, source)):
        return
    if operation.data != "add":
        if union.is_default and isinstance(source, DefaultGraph) and not transaction.store.query("ASK { ?s ?p ?o }"):
            raise invalid(
                operation, f"this would empty {target}: DEFAULT is the store's own default graph, not the union"
            )
        transaction.clear_graph(target)
    transaction.create_graph(target)
    quads = transaction.as_written(transaction.store.quads_for_pattern(None, None, None, source))
    transaction.add(Quad(quad.subject, quad.predicate, quad.object, target) for quad in quads)
    if operation.data == "move":
        transaction.drop_graph(source)


def _graph(clause: Tree) -> Graph:
    return iri(clause) or DefaultGraph()


def _existing(transaction: Transaction, operation: Tree, graph: Graph) -> Graph:
    if not transaction.has_graph(graph) and not has_keyword(operation, "SILENT"):
        raise invalid(operation, f"the graph {graph} does not exist")
    return graph
