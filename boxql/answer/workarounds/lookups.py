"""Patterns that run on their own before the query, which then gets their rows."""

from boxql.answer.workarounds.rewriting import MARK, Lookup, Rewriting, become, build
from boxql.grammar.scope import ORDERED, aggregates, binds, certain, leading, mentions
from boxql.grammar.tree import Path, Tree, body, child, children, find, group, has_keyword, iri, leaves, word, write


def fetch_services(query: Rewriting) -> None:
    """Oxigraph takes a SERVICE that fails under EXISTS, MINUS or OFFSET for one with no rows.

    Delete this once it passes on every such error, as an error that can be told from its others.
    """
    for path in query.paths("service"):
        if id(service := path[-1]) in query.replacing:
            continue
        _look_up(query, service, f"SELECT * {{ {write(service)} }} {_enough(path)}", service=str(iri(service)))


def _enough(path: Path) -> str:
    """A SERVICE that is all of a paged query need not be read to its end."""
    *_, form, where, home, _ = path
    head, page = child(form, "select"), child(form, "slice")
    if where.data != "where" or len(children(home)) > 1 or not (head and page and has_keyword(page, "LIMIT")):
        return ""
    if aggregates(form) or children(form, "order_by", "values", "having") or has_keyword(head, "DISTINCT"):
        return ""
    return f"LIMIT {min(sum(map(int, leaves(page, 'NUMBER'))), 2**63)}"


def run_in_each_graph(query: Rewriting) -> None:
    """Oxigraph reads `GRAPH ?g { ... }` as if each triple in it had ?g for a fourth term.

    So a sub-SELECT in it counts over all graphs and leaves ?g unbound, as does a pattern with no triple.
    Delete this once pyoxigraph has the change "Makes GRAPH evaluation conformant" (oxigraph #1758).
    """
    for *above, clause in reversed(query.paths("graph")):
        names, pattern = leaves(clause, "VAR"), body(clause)
        # Under these it sees variables from outside. And rows from the model are laid out for Oxigraph's reading.
        is_alone = not any(step.data in ("exists", "lateral", "service") for step in above)
        if names and is_alone and _is_misread(pattern, names[0].value) and MARK not in query.text(pattern):
            _look_up(query, clause, f"SELECT * {write(pattern)}", graph=names[0].value)


def _is_misread(pattern: Tree, graph: str) -> bool:
    if find(pattern, "subselect") or not _starts_with_triples(pattern):
        return True
    for inner in find(pattern, "group"):
        if graph in binds(*children(inner, "optional", "bind", "values")) - leading(inner):
            return True
        for minus in children(inner, "minus"):
            if graph in mentions(minus) - leading(inner) or not leading(inner) & certain(body(minus)):
                return True
    return False


def _starts_with_triples(pattern: Tree) -> bool:
    """Whether every solution matches a triple in the graph, before anything depends on order."""
    if pattern.data == "union":
        return all(map(_starts_with_triples, children(pattern)))
    if pattern.data != "group":
        return pattern.data == "triples"
    for element in children(pattern):
        if element.data in ORDERED:
            return False
        if _starts_with_triples(element):
            return True
    return not children(pattern)


def _look_up(query: Rewriting, clause: Tree, text: str, **how: str) -> None:
    """To the later rewrites the clause is a SERVICE: they see its variables, and leave it alone."""
    mark = f"<{MARK}lookup{len(query.lookups)}>"
    names = tuple(sorted(binds(clause)))
    query.lookups.append(Lookup(mark, f"{write(children(query.tree)[0])} {text}", names, **how))
    variables = [word("VAR", name) for name in names]
    become(clause, build("service", group([build("values", *variables)])))
    query.replacing[id(clause)] = mark
