"""Where a block may stand and what it may name. Breaking one of these is an error in the query."""

from itertools import pairwise

from boxql.grammar.confidence import is_used
from boxql.grammar.hint import Hint, options
from boxql.grammar.scope import aliases, binds, columns
from boxql.grammar.tree import Path, Tree, body, child, children, find, invalid, leaves, paths

# Here a guess would count as a fact, since no confidence comes out with it.
_NEEDS_MINIMUM = {"ask": "ASK", "construct": "CONSTRUCT", "exists": "EXISTS", "minus": "MINUS", "modify": "an update"}
_PATTERNS = ("group", "union", "subselect", "query")


def check_blocks(tree: Tree) -> None:
    blocks = paths(tree, "block")
    for check in (_check_place, _check_minimum, _check_names, _check_confidence):
        for path in blocks:
            check(path)


def _check_place(path: Path) -> None:
    for step in path[:-1]:
        if step.data == "service":
            raise invalid(path[-1], "APPROX cannot be sent to another endpoint. Write SERVICE <urn:boxql:approx> there")
        if step.data == "lateral":
            # Oxigraph lets no VALUES there bind a variable of the left side.
            raise invalid(path[-1], "a block cannot stand in LATERAL. For the best rows of each ?v, write TOP n PER ?v")


def _check_minimum(path: Path) -> None:
    if "MIN" not in options(path[-1]):
        for step in (*children(path[0], "ask", "construct"), *path):
            if where := _NEEDS_MINIMUM.get(step.data):
                raise invalid(path[-1], f"in {where} a guess counts as a fact, so write out MIN, as in APPROX MIN 0.8")


def _check_confidence(path: Path) -> None:
    if not ({"TOP", "MIN"} & options(path[-1]).keys() or is_used(path)):
        name = Hint.of(path[-1]).confidence
        raise invalid(
            path[-1],
            f"the query never uses {name}, so even unlikely guesses would pass for facts. Select {name}, "
            f"count with SUM({name}), or write out which guesses count: APPROX MIN 0.8 or APPROX TOP 10",
        )


def _check_names(path: Path) -> None:
    block = path[-1]
    hint, given = Hint.of(block), options(block)
    if hint.evidence == hint.confidence:
        raise invalid(given["EVIDENCE"], f"CONFIDENCE and EVIDENCE both name {hint.confidence}")
    graphs = {name.value for step in path if step.data == "graph" for name in leaves(step, "VAR")[:1]}
    if hint.per and hint.per not in binds(body(block)) | graphs:
        raise invalid(given["PER"], f"PER needs a variable that the block binds, and {hint.per} is none")
    for keyword, name in zip(("CONFIDENCE", "EVIDENCE"), hint.added, strict=False):
        if name in binds(body(block)) or _is_bound_around(path, name):
            reason = f"{name} is also bound elsewhere in the query. Give this block another name: {keyword} ?other"
            raise invalid(given[keyword], reason)


def _is_bound_around(path: Path, name: str) -> bool:
    for inner, outer in pairwise(reversed(path)):
        if inner.data == "subselect" and name not in columns(inner):
            return False
        if name in _bound_beside(inner, outer, name):
            return True
    return False


def _bound_beside(inner: Tree, outer: Tree, name: str) -> set[str]:
    if outer.data == "graph":
        return {variable.value for variable in leaves(outer, "VAR")}
    if outer.data not in _PATTERNS:
        return set()
    others = [other for other in children(outer) if other is not inner]
    if outer.data == "union":
        # Blocks in different branches never meet, so they may share a name.
        others = [other for other in others if all(name not in Hint.of(block).added for block in find(other, "block"))]
    if not child(outer, "where"):
        return binds(*others) if outer.data != "query" else set()
    patterns = (other for other in others if other.data in ("where", "values"))
    return binds(*patterns) | aliases(outer)
