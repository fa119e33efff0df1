"""Reading a parse tree, and writing it back out as text."""

from collections.abc import Iterator

import lark
from lark import Token
from pyoxigraph import NamedNode

Tree = lark.Tree[Token]
Node = Tree | Token


def children(tree: Tree, *rules: str) -> list[Tree]:
    """The subtrees directly below `tree`: all of them, or those of the given rules."""
    return [node for node in tree.children if isinstance(node, lark.Tree) and (not rules or node.data in rules)]


def child(tree: Tree, rule: str) -> Tree | None:
    return next(iter(children(tree, rule)), None)


def tokens(node: Node) -> Iterator[Token]:
    """Every token at or below `node`, in text order."""
    stack = [node]
    while stack:
        node = stack.pop()
        if isinstance(node, Token):
            yield node
        else:
            stack.extend(reversed(node.children))


def has_keyword(tree: Tree, keyword: str) -> bool:
    """Whether the upper-case `keyword` stands directly below `tree`."""
    return any(isinstance(node, Token) and node.type == keyword for node in tree.children)


def iri(tree: Tree) -> NamedNode | None:
    """The first IRI directly below `tree`: the name of a GRAPH, SERVICE, FROM, USING, WITH or LOAD."""
    found = (node for node in tree.children if isinstance(node, Token) and node.type == "IRI")
    return next((NamedNode(token.value[1:-1]) for token in found), None)


def write(*nodes: Node) -> str:
    """SPARQL text with every IRI in full, so that it needs no prefixes."""
    pieces: list[str] = []
    for node in nodes:
        for token in tokens(node):
            # Oxigraph takes no space between some functions and their brackets, nor after some arguments.
            if token.type in ("COMMA", "RPAR") and pieces and pieces[-1] == " ":
                pieces.pop()
            pieces += (token.value,) if token.type == "FUNCTION" else (token.value, " ")
    return "".join(pieces).rstrip()
