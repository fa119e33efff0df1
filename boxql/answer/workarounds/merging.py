"""A fact that is in two of the graphs that make up the default graph is still one fact."""

from boxql.answer.workarounds.rewriting import MARK, Rewriting, become, bind, build, copy, select
from boxql.grammar.scope import aggregates, binds, is_changing, mentions
from boxql.grammar.tree import Tree, body, child, children, find, group, has_keyword, leaves, position


def match_once(query: Rewriting) -> None:
    """Oxigraph matches such a fact once for each graph. Delete this once pyoxigraph has the fix of oxigraph #1919.

    A WHERE repeats a solution rightly only through a blank node, UNION, VALUES, a sub-SELECT or SERVICE. With a
    variable for each of those that tells its solutions apart, every repeat is wrong, and one DISTINCT around the WHERE
    drops it. Inside of that, Oxigraph orders its joins as before.
    """
    if not query.is_merged:
        return
    for path in query.paths("where"):
        *_, form, where = path
        if any(step.data == "graph" for step in path) or not find(where, "triples") or _ignores_repeats(form):
            continue
        # Bindings from outside reach a sub-SELECT only through its columns, also those that it only reads.
        reads = any(step.data in ("exists", "lateral") for step in path)
        pattern = body(where)
        if (trailing := child(form, "values")) and not aggregates(form) and not children(children(form)[0], "alias"):
            del form.children[position(form, trailing)]
            pattern = group([pattern, trailing])
        _tell_apart(query, pattern, reads)
        where.children[-1] = _distinct(pattern, reads)


def _ignores_repeats(form: Tree) -> bool:
    head = child(form, "select")
    is_set = has_keyword(head, "DISTINCT") if head else not children(form, "construct", "slice")
    return is_set and not aggregates(form) and not is_changing(form)


def _distinct(pattern: Tree, reads: bool) -> Tree:
    read = {name for name in mentions(pattern) if name.startswith("?")} if reads else set()
    return select(binds(pattern) | read, pattern, distinct=True)


def _tell_apart(query: Rewriting, pattern: Tree, reads: bool) -> None:
    match pattern.data:
        case "union":
            branch_number = query.variable()
            for number, branch in enumerate(children(pattern)):
                _tell_apart(query, branch, reads)
                become(branch, group([copy(branch), bind(str(number), branch_number)]))
        case "values" if MARK not in query.text(pattern):
            _number_rows(query, pattern)
        case "service" | "subselect" | "values":
            rows = copy(pattern)
            if id(pattern) in query.replacing:
                query.replacing[id(rows)] = query.replacing.pop(id(pattern))
            become(pattern, group([group([rows]), bind("BNODE()", query.variable())]))
        case "optional" | "lateral" | "graph":
            _tell_apart(query, body(pattern), reads or pattern.data == "lateral")
        case "group":
            elements: list[Tree] = []
            for element in children(pattern):
                if element.data == "lateral" or (element.data == "bind" and is_changing(element)):
                    # These may make a new value for each solution before them, so those must be right already.
                    before = group(each for each in elements if each.data != "filter")
                    elements = [*(each for each in elements if each.data == "filter"), _distinct(before, reads)]
                _tell_apart(query, element, reads)
                elements.append(element)
            become(pattern, group(elements))


def _number_rows(query: Rewriting, values: Tree) -> None:
    variables = leaves(values, "VAR")
    rows = [row.children[1:-1] for row in children(values, "row")]
    if not has_keyword(values, "LPAR"):
        rows = [[term] for term in values.children[3:-1]]
    numbered = [build("row", "(", *row, str(number), ")") for number, row in enumerate(rows)]
    become(values, build("values", "VALUES (", *variables, query.variable(), ") {", *numbered, "}"))
