"""A block's context runs more than once, so what would differ between its runs is evaluated first, in place."""

from datetime import UTC, datetime
from itertools import islice

from pyoxigraph import QuerySolutions

from boxql import limits
from boxql.answer.dataset import evaluation_errors
from boxql.answer.evaluator import Evaluator
from boxql.grammar.parser import parse_query
from boxql.grammar.scope import columns, is_changing
from boxql.grammar.tree import Tree, children, find, leaves, paths, word, write

# Under these, the rows of a sub-SELECT depend on where it stands.
_DEPENDENT = ("graph", "exists", "lateral", "service")


def fix_changing(form: Tree, evaluator: Evaluator) -> None:
    if is_changing(form):
        _fix_now(form)
        _fix_samples(form, evaluator)


def _fix_now(form: Tree) -> None:
    now = f'"{datetime.now(UTC).isoformat()}"^^<http://www.w3.org/2001/XMLSchema#dateTime>'
    for call in find(form, "call"):
        if any(name.upper() == "NOW" for name in leaves(call, "FUNCTION")) and not children(call):
            call.children = [word("STRING", now, call)]


def _fix_samples(form: Tree, evaluator: Evaluator) -> None:
    """A sub-SELECT such as `ORDER BY RAND() LIMIT 10` gives way to its rows, if they are few enough for anchors."""
    for *above, sample in paths(form, "subselect"):
        is_alone = not find(sample, "block") and not any(step.data in _DEPENDENT for step in above)
        if not (is_alone and is_changing(sample) and (names := columns(sample))):
            continue
        solutions = evaluator.run(write(sample))
        assert isinstance(solutions, QuerySolutions)
        with evaluation_errors():
            rows = [tuple(row[name[1:]] for name in names) for row in islice(solutions, limits.ANCHORS + 1)]
        if len(rows) <= limits.ANCHORS:
            fixed = parse_query(f"SELECT {' '.join(names)} {{ {evaluator.table(names, rows)} }}")
            sample.children = [*children(fixed.tree, "select", "where")]
