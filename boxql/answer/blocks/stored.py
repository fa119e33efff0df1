"""The pattern for a block's stored solutions, in a shape that Oxigraph plans well beside the predicted rows."""

from collections.abc import Iterator

from boxql import limits
from boxql.answer.blocks.anchors import CHEAP, Anchors
from boxql.grammar.block import Block
from boxql.grammar.scope import leading, mentions
from boxql.grammar.tree import Tree, child, children, leaves, write

_ONE = "1e0"


def stored_pattern(block: Block, anchors: Anchors | None) -> str:
    """What the group gives without the hint, at confidence 1. With `anchors`, less what has no match in the context."""
    confidence = block.hint.confidence
    starts = {id(group.children[0]): "{" for group in [block.group]}
    for group in groups_using(block.group, {confidence}):
        starts[id(group.children[0])] = f"{{ VALUES {confidence} {{ {_ONE} }}"
    if anchors and not child(block.group, "subselect"):
        starts[id(block.group.children[0])] += _selection(block.group, anchors)
    pattern = write(block.group, replacing=starts)
    if not any(groups_using(block.group, {confidence})):
        pattern = f"{{ {pattern} BIND({_ONE} AS {confidence}) }}"
    if not block.is_isolated:
        return pattern
    return f"{{ SELECT {'DISTINCT' * block.is_distinct} {' '.join(block.columns)} {confidence} {pattern} }}"


def groups_using(pattern: Tree, variables: set[str]) -> Iterator[Tree]:
    """The groups of a block that need the hint's variables from their start, to have them in scope."""
    if mentions(pattern) & variables and not child(pattern, "subselect"):
        if pattern.data == "group":
            yield pattern
        for inner in children(pattern, "group", "union"):
            yield from groups_using(inner, variables)


def _selection(group: Tree, anchors: Anchors) -> str:
    """The union with predicted rows hides the context from Oxigraph's planner, so its bindings are passed in."""
    variables = leading(group)
    table = anchors.narrowest(variables, variables, CHEAP if _has_constant(group) else limits.ANCHORS)
    return f" {anchors.evaluator.table(table.variables, table.rows)}" if table else ""


def _has_constant(group: Tree) -> bool:
    for triples in children(group, "triples"):
        objects = (
            node for part in children(triples, "properties") for each in children(part) for node in each.children[1:]
        )
        if leaves(triples, "IRI") or any(getattr(node, "type", None) == "IRI" for node in objects):
            return True
    return False
