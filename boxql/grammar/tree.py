"""Reading a parse tree, and writing it back out as text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from types import MappingProxyType

import lark
from lark import Token
from pyoxigraph import Literal, NamedNode, QuerySolutions, Store

from boxql.errors import InvalidInput


class Tree(lark.Tree[Token]):
    """`data` is the name of the rule, as a plain string: Lark's own is a Token, which is slow to compare."""

    children: list[Node]  # type: ignore[assignment]

    def __init__(self, data: str, children: list[Node]) -> None:
        self.data, self.children = str(data), children


Node = Tree | Token

Path = tuple[Tree, ...]
"""The way from the root down to a subtree, both included."""

Replacements = Mapping[int, str]
"""Text to write in place of some nodes, by their `id`."""

# Characters of a pattern that a message repeats. Notices travel in headers.
_QUOTED = 200


def children(tree: Tree, *rules: str) -> list[Tree]:
    """The subtrees directly below `tree`: all of them, or those of the given rules."""
    return [node for node in tree.children if isinstance(node, Tree) and (not rules or node.data in rules)]


def child(tree: Tree, rule: str) -> Tree | None:
    return next(iter(children(tree, rule)), None)


def paths(tree: Tree, *rules: str) -> list[Path]:
    """For each subtree of the given rules, in text order, the way from `tree` down to it."""
    found: list[Path] = []
    way: list[Tree] = []

    def visit(tree: Tree) -> None:
        way.append(tree)
        if tree.data in rules:
            found.append(tuple(way))
        for node in tree.children:
            if type(node) is Tree:
                visit(node)
        way.pop()

    visit(tree)
    return found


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


def body(tree: Tree) -> Tree:
    """The group that a block, WHERE, OPTIONAL, GRAPH and the like end in."""
    return children(tree)[-1]


def leaves(tree: Tree, terminal: str) -> list[Token]:
    """The tokens of one type directly below `tree`."""
    return [node for node in tree.children if isinstance(node, Token) and node.type == terminal]


def has_keyword(tree: Tree, keyword: str) -> bool:
    """Whether the upper-case `keyword` stands directly below `tree`."""
    return bool(leaves(tree, keyword))


def named(token: Token) -> NamedNode:
    return NamedNode(token.value[1:-1])


def literal(text: str) -> Literal:
    """As the store holds it, where `01` is `1`."""
    solutions = Store().query(f"SELECT ?v {{ VALUES ?v {{ {text} }} }}")
    assert isinstance(solutions, QuerySolutions)
    term = next(solutions)[0]
    assert isinstance(term, Literal)
    return term


def iri(tree: Tree) -> NamedNode | None:
    """The first IRI directly below `tree`: the name of a GRAPH, SERVICE, FROM, USING, WITH or LOAD."""
    return next(map(named, leaves(tree, "IRI")), None)


def word(kind: str, text: str, at: Node | None = None) -> Token:
    """A new token. An error about it points to `at`."""
    return Token(kind, text) if at is None else Token.new_borrow_pos(kind, text, next(tokens(at)))


def make(rule: str, *nodes: Node) -> Tree:
    return Tree(rule, list(nodes))


def group(elements: Iterable[Tree]) -> Tree:
    dotted = [node for element in elements for node in (element, word("DOT", "."))]
    return make("group", word("LBRACE", "{"), *dotted[:-1], word("RBRACE", "}"))


def remove(parent: Tree, element: Tree) -> None:
    """Takes an element out of its group, with its dot."""
    at = position(parent, element)
    del parent.children[at : at + 1 + (parent.children[at + 1] == ".")]


def position(parent: Tree, node: Node) -> int:
    """Where this very node stands: `list.index` would also take an equal one."""
    return next(at for at, candidate in enumerate(parent.children) if candidate is node)


def place(node: Node) -> str:
    """Where `node` starts in the user's text."""
    token = next(tokens(node))
    return f"line {token.line}, column {token.column}"


def invalid(node: Node, reason: str) -> InvalidInput:
    return InvalidInput(f"Error at {place(node)}: {reason}")


def quote(*nodes: Node) -> str:
    """The user's own words on one line, for a message."""
    words = [token for node in nodes for token in tokens(node)]
    text = words[0] + "".join(
        token if last.end_pos == token.start_pos else f" {token}" for last, token in pairwise(words)
    )
    return " ".join(text.split()) if len(text) <= _QUOTED else " ".join(text[:_QUOTED].split()) + "..."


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
