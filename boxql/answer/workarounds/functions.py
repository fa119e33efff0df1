"""Two built-in functions whose result in Oxigraph is not the standard's."""

from lark import Token

from boxql.answer.workarounds.rewriting import Rewriting, become, build, copy
from boxql.grammar.scope import aggregates
from boxql.grammar.tree import Node, Tree, body, children, group, has_keyword, leaves, position, word


def concatenate_any_term(query: Rewriting) -> None:
    """GROUP_CONCAT is unbound for an IRI or a number, and keeps a language tag that all its values share.

    Delete this once it gives a plain string for all of those.
    """
    for aggregate in query.find("aggregate"):
        if leaves(aggregate, "AGGREGATE")[0].upper() != "GROUP_CONCAT":
            continue
        (value,) = children(aggregate)
        text = build("expression", "STR(", copy(value), ")")
        if has_keyword(aggregate, "DISTINCT") and len(value.children) == 1 and leaves(value, "VAR"):
            # One word in two languages is two values.
            text = build(
                "expression", "IF(COALESCE(LANG(", copy(value), ") != '', false),", copy(value), ",", text, ")"
            )
        become(value, text)
        become(aggregate, build("call", "STR(", copy(aggregate), ")"))


def scope_blank_nodes(query: Rewriting) -> None:
    """BNODE("x") is one node for all solutions, and the node of that label if the store has one.

    Delete this once Oxigraph passes the W3C test functions/bnode01.
    """
    solutions: dict[int, Node] = {}

    def solution_id(above: list[Tree]) -> Node:
        """A text that the calls in one SELECT clause, or in one run of BINDs, share within a solution."""
        depth = max(n for n, step in enumerate(above) if step.data in ("group", "query", "subselect"))
        home, part = above[depth : depth + 2]
        if part.data == "bind":
            for earlier in reversed(children(home)):
                if position(home, earlier) < position(home, part):
                    if earlier.data != "bind":
                        break
                    part = earlier
        elif part.data != "select" or aggregates(home):
            return word("TEXT", "STRUUID()")
        if id(part) not in solutions:
            name = query.variable()
            call = build("call", word("FUNCTION", "STRUUID"), "()")
            assignment = build("bind", "BIND(", build("expression", call), "AS", name, ")")
            if part.data == "bind":
                home.children.insert(position(home, part), assignment)
            else:
                (where,) = children(home, "where")
                where.children[-1] = group([body(where), assignment])
            solutions[id(part)] = solutions[id(assignment)] = name
        return solutions[id(part)]

    for *above, call in query.paths("call"):
        name = call.children[0]
        if isinstance(name, Token) and name.upper() == "BNODE" and (labels := children(call)):
            become(labels[0], build("expression", "CONCAT(", solution_id(above), ", MD5(", copy(labels[0]), "))"))
