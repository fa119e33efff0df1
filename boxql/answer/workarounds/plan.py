"""From a query's text to the text that Oxigraph answers rightly."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from lark import Token
from pyoxigraph import NamedNode

from boxql.answer.syntax import check_syntax
from boxql.answer.workarounds import arithmetic, functions, lookups, merging, regexes, shapes, triples, wide_numbers
from boxql.answer.workarounds.rewriting import MARK, Lookup, Rewriting, select
from boxql.errors import BoxqlError
from boxql.grammar.parser import parse_query
from boxql.grammar.scope import binds, mentions, unused
from boxql.grammar.tree import Tree, body, children, find, has_keyword, tokens

# Patterns first, since the rewrites of expressions put one node in two places.
REWRITES = (
    lookups.run_in_each_graph,
    lookups.fetch_services,
    triples.expand_triples,
    functions.scope_blank_nodes,
    merging.match_once,
    functions.concatenate_any_term,
    regexes.follow_xpath,
    arithmetic.compute_exactly,
    wide_numbers.take_as_numbers,
)
# What the rewritten queries call.
FUNCTIONS = {**arithmetic.FUNCTIONS, **regexes.FUNCTIONS, **wide_numbers.FUNCTIONS}
AGGREGATES = wide_numbers.AGGREGATES

# Parsing costs more than a small query takes to run, so the plans of short texts are remembered.
_REMEMBERED_CHARACTERS = 8192


class Plan(NamedTuple):
    """As in `Rewriting`. It `is_local` if it only matches patterns in the default graph."""

    text: str
    lookups: tuple[Lookup, ...]
    predicates: frozenset[NamedNode | None]
    closures: frozenset[NamedNode | None]
    is_local: bool


def plan(
    text: str,
    base: str | None,
    is_merged: bool,
    wide: frozenset[str],
    hidden: frozenset[NamedNode] = frozenset(),
    screened: frozenset[NamedNode | None] = frozenset(),
) -> Plan:
    how = is_merged, wide, hidden, screened
    if len(text) > _REMEMBERED_CHARACTERS:
        return _plan(_parsed(text, base), *how)
    shape, entities = shapes.shape_of(text)
    if entities and (shared := _for_shape(shape, base, *how)):
        return shared._replace(text=shapes.filled(shared.text, entities))
    return _for_text(text, base, *how)


@lru_cache(maxsize=512)
def _for_text(text: str, base: str | None, *how: Any) -> Plan:
    return _plan(_parsed(text, base), *how)


@lru_cache(maxsize=512)
def _for_shape(shape: str, base: str | None, *how: Any) -> Plan | None:
    """None if the text itself must be planned, also so that an error points into it."""
    with suppress(BoxqlError, SyntaxError):
        tree = _parsed(shape, base)
        if shapes.has_only_entities(tree, shape) and not (found := _plan(tree, *how)).lookups:
            return found
    return None


def _parsed(text: str, base: str | None) -> Tree:
    """A rewrite could hide a fault in the user's text, or move it. A text with a mark is not the user's."""
    if MARK not in text:
        check_syntax(text, base)
    return parse_query(text, base).tree


def _plan(
    tree: Tree,
    is_merged: bool,
    wide: frozenset[str],
    hidden: frozenset[NamedNode],
    screened: frozenset[NamedNode | None],
) -> Plan:
    query = Rewriting(tree, unused(tree), is_merged, hidden, screened, bool(wide) and _may_match(tree, wide))
    wheres = [
        (where, mentions(*children(form, "where", "values")))
        for *_, form, where in query.paths("where")
        if _takes_all_variables(form)
    ]
    for rewrite in REWRITES:
        rewrite(query)
    for where, own in wheres:
        if (bound := binds(where)) - own:
            where.children[-1] = select(bound & own or {next(query.fresh)}, body(where))
    found = tuple(query.lookups), frozenset(query.predicates), frozenset(query.closures)
    return Plan(query.text(tree), *found, is_local=query.rules.isdisjoint(["graph", "describe"]))


def _may_match(tree: Tree, predicates: frozenset[str]) -> bool:
    verbs = [each.children[0] for each in find(tree, "property")]
    is_open = any(isinstance(verb, Token) and verb.type == "VAR" for verb in verbs) or find(tree, "negated")
    return bool(is_open) or any(token.value in predicates for token in tokens(tree))


def _takes_all_variables(form: Tree) -> bool:
    """Whether a variable that a rewrite adds would show: in `SELECT *`, `DESCRIBE *` or `COUNT(DISTINCT *)`."""
    clauses = children(form, "select", "describe", "having", "order_by")
    counts = [count for clause in clauses for count in find(clause, "aggregate") if has_keyword(count, "DISTINCT")]
    return any(has_keyword(part, "STAR") for part in (*clauses, *counts))
