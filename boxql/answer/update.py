"""SPARQL Update. Oxigraph cannot say what an update changed, so each operation is carried out here, quad by quad."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from pyoxigraph import DefaultGraph, Quad, QuerySolutions

from boxql.answer.dataset import evaluation_errors
from boxql.answer.engine import Engine
from boxql.answer.query import Query
from boxql.answer.templates import Template, scratch_quads
from boxql.grammar.parser import parse_update
from boxql.grammar.tree import Tree, body, children, find, has_keyword, invalid, iri, paths, place, tokens, write
from boxql.store.transaction import RDFLIB_DEFAULT, Graph, Transaction


def update(transaction: Transaction, engine: Engine, request: Query) -> list[str]:
    """Runs every operation of a request, and returns the notices. Its dataset is that of `using-graph-uri`."""
    parsed = parse_update(request.text, request.base)
    notices = list(_leave_out_silent_loads(parsed.tree, engine.settings.allow_service))
    _unwrap_rdflib_default(parsed.tree)
    engine.guard(parsed)
    _check_labels(parsed.tree)
    request = replace(request, base=parsed.names.base)
    for operation in children(parsed.tree):
        try:
            notices += _run(transaction, engine, request, operation)
        except SyntaxError as error:
            raise invalid(operation, "its triples hold a path, or a term where RDF allows none such") from error
    return notices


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
    for operation in children(request, "insert_data"):
        labels = [token for token in tokens(operation) if token.type == "BLANK"]
        for label in filter(earlier.__contains__, labels):
            raise invalid(label, f"{label} is also in an earlier INSERT DATA, where it is another blank node")
        earlier.update(labels)


def _run(transaction: Transaction, engine: Engine, request: Query, operation: Tree) -> Iterable[str]:
    match operation.data:
        case "insert_data":
            transaction.add(_data(children(operation)[0]))
        case "delete_data":
            transaction.remove(_data(_ground(operation)))
        case "delete_where":
            quads = write(_ground(operation))
            return _modify(
                transaction, engine, request, children(parse_update(f"DELETE {quads} WHERE {quads}").tree)[-1]
            )
        case "modify":
            return _modify(transaction, engine, request, operation)
        case "load":
            _load(transaction, operation)
        case "create":
            _create(transaction, operation)
        case "clear" | "drop":
            _empty(transaction, operation)
        case "add" | "copy" | "move":
            _transfer(transaction, operation)
    return ()


def _modify(transaction: Transaction, engine: Engine, request: Query, operation: Tree) -> Iterable[str]:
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
        solutions = list(answer.results)

    for template in deleting:
        transaction.remove(template.fill(solutions))
    for template in inserting:
        transaction.add(template.fill(solutions))
    return answer.notices


def _data(quads: Tree) -> list[Quad]:
    for variable in (token for token in tokens(quads) if token.type == "VAR"):
        raise invalid(variable, "DATA cannot hold a variable. Use DELETE or INSERT with a WHERE")
    return scratch_quads(f"INSERT DATA {write(quads)}")


def _ground(clause: Tree) -> Tree:
    """The quads of a clause that deletes, once Oxigraph has agreed that they hold no blank node."""
    (quads,) = children(clause, "quads")
    try:
        scratch_quads(f"DELETE {write(quads)} WHERE {{}}")
    except SyntaxError:
        scratch_quads(f"INSERT {write(quads)} WHERE {{}}")
        raise invalid(quads, "blank nodes are not allowed in what is deleted. Match them with variables") from None
    return quads


def _load(transaction: Transaction, operation: Tree) -> None:
    try:
        quads = scratch_quads(write(operation))
    except (OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise invalid(operation, f"{iri(operation)} could not be loaded: {error}") from None
    transaction.add(quads)


def _create(transaction: Transaction, operation: Tree) -> None:
    graph = _graph(operation)
    if transaction.has_graph(graph) and not has_keyword(operation, "SILENT"):
        raise invalid(operation, f"the graph {graph} already exists")
    transaction.create_graph(graph)


def _empty(transaction: Transaction, operation: Tree) -> None:
    """CLEAR, which keeps the names of graphs, and DROP."""
    named = list(transaction.store.named_graphs()) if not iri(operation) else []
    if has_keyword(operation, "ALL"):
        transaction.drop_all()
        for graph in named if operation.data == "clear" else ():
            transaction.create_graph(graph)
        return
    empty = transaction.clear_graph if operation.data == "clear" else transaction.drop_graph
    for target in named if has_keyword(operation, "NAMED") else [_existing(transaction, operation, _graph(operation))]:
        empty(target)


def _transfer(transaction: Transaction, operation: Tree) -> None:
    source, target = map(_graph, children(operation))
    if source == target:
        return
    if operation.data != "add":
        transaction.drop_graph(target)
    quads = transaction.store.quads_for_pattern(None, None, None, source)
    transaction.add(Quad(quad.subject, quad.predicate, quad.object, target) for quad in quads)
    if operation.data == "move":
        transaction.drop_graph(_existing(transaction, operation, source))


def _graph(clause: Tree) -> Graph:
    return iri(clause) or DefaultGraph()


def _existing(transaction: Transaction, operation: Tree, graph: Graph) -> Graph:
    if not transaction.has_graph(graph) and not has_keyword(operation, "SILENT"):
        raise invalid(operation, f"the graph {graph} does not exist")
    return graph
