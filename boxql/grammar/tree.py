"""Reading a parse tree, and writing it back out as text."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

import lark
from lark import Token
from pyoxigraph import NamedNode

Tree = lark.Tree[Token]
Node = Tree | Token

Replacements = Mapping[int, str]
"""Text to write in place of some nodes, by their `id`."""


def children(tree: Tree, *rules: str) -> list[Tree]:
    """The subtrees directly below `tree`: all of them, or those of the given rules."""
    return [node for node in tree.children if isinstance(node, lark.Tree) and (not rules or node.data in rules)]


def child(tree: Tree, rule: str) -> Tree | None:
    return next(iter(children(tree, rule)), None)


def paths(tree: Tree, *rules: str) -> Iterator[tuple[Tree, ...]]:
    """For each subtree of the given rules, in text order, the way from `tree` down to it."""
    stack: list[tuple[Tree, ...]] = [(tree,)]
    while stack:
        path = stack.pop()
        if path[-1].data in rules:
            yield path
        stack += [(*path, subtree) for subtree in reversed(children(path[-1]))]


def find(tree: Tree, *rules: str) -> list[Tree]:
    """The subtrees of the given rules at any depth, in text order."""
    return [path[-1] for path in paths(tree, *rules)]


def tokens(node: Node) -> Iterator[Token]:
    """Every token at or below `node`, in text order."""
    stack = [node]
    while stack:
        node = stack.pop()
        if isinstance(node, Token):
            yield node
        else:
            stack.extend(reversed(node.children))


def leaves(tree: Tree, terminal: str) -> list[Token]:
    """The tokens of one type directly below `tree`."""
    return [node for node in tree.children if isinstance(node, Token) and node.type == terminal]


def has_keyword(tree: Tree, keyword: str) -> bool:
    """Whether the upper-case `keyword` stands directly below `tree`."""
    return bool(leaves(tree, keyword))


def named(token: Token) -> NamedNode:
    return NamedNode(token.value[1:-1])


def iri(tree: Tree) -> NamedNode | None:
    """The first IRI directly below `tree`: the name of a GRAPH, SERVICE, FROM, USING, WITH or LOAD."""
    return next(map(named, leaves(tree, "IRI")), None)


def write(*nodes: Node, replacing: Replacements = MappingProxyType({})) -> str:
    """SPARQL text with every IRI in full, so that it needs no prefixes."""
    pieces: list[str] = []
    stack = list(reversed(nodes))
    while stack:
        node = stack.pop()
        if id(node) in replacing:
            pieces += replacing[id(node)], " "
        elif isinstance(node, Token):
            # Oxigraph takes no space between some functions and their brackets, nor after some arguments.
            if node.type in ("COMMA", "RPAR") and pieces and pieces[-1] == " ":
                pieces.pop()
            pieces += (node.value,) if node.type == "FUNCTION" else (node.value, " ")
        else:
            stack.extend(reversed(node.children))
    return "".join(pieces).rstrip()
