"""SPARQL text to a parse tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from boxql import limits
from boxql.errors import InvalidInput, LimitExceeded
from boxql.grammar.names import Names
from boxql.grammar.size import check_size, is_small
from boxql.grammar.tree import Tree, invalid, place

# Lark leaves most of this class untyped.
InteractiveParser = Any

_GRAMMAR = Path(__file__).with_name("sparql.lark")
_OPENING = frozenset(["{", "(", "[", "<<", "<<(", "{|"])
_CLOSING = frozenset(["}", ")", "]", ">>", ")>>", "|}"])
_TERMINALS = {
    "$END": "the end",
    "AGGREGATE": "a function",
    "BLANK": "a blank node",
    "BOOLEAN": "a literal",
    "FUNCTION": "a function",
    "IRI": "an IRI",
    "LANGUAGE": "a language tag",
    "NUMBER": "a number",
    "OPERATOR": "an operator",
    "PNAME": "a prefixed name",
    "STRING": "a literal",
    "VAR": "a variable",
}


@dataclass(frozen=True)
class Parsed:
    """A query or update. A token is the user's own text; its `value` has IRIs in full, and `?` for `$`."""

    text: str
    tree: Tree
    names: Names


def parse_query(text: str, base: str | None = None) -> Parsed:
    return _parse(text, base, "query")


def parse_update(text: str, base: str | None = None) -> Parsed:
    return _parse(text, base, "update")


@cache
def _lark() -> Lark:
    # The tables are kept with the bytecode. Lark's own place for them is a pickle in the shared temporary folder.
    tables = _GRAMMAR.parent / "__pycache__" / "sparql.tables"
    return Lark(
        _GRAMMAR.read_text(encoding="utf-8"),
        parser="lalr",
        start=["query", "update"],
        keep_all_tokens=True,
        maybe_placeholders=False,
        tree_class=Tree,
        cache=str(tables),
    )


def _parse(text: str, base: str | None, start: str) -> Parsed:
    names = Names(base)
    parser: InteractiveParser = _lark().parse_interactive(text, start)
    feed = parser.parser_state.feed_token
    depth = 0
    try:
        for token in _named_tokens(parser, names):
            depth += (token in _OPENING) - (token in _CLOSING)
            if depth > limits.NESTING:
                raise LimitExceeded(f"Brackets at {place(token)} are nested past the limit of {limits.NESTING}")
            feed(token)
        end = parser.lexer_thread.state.line_ctr
        tree = feed(Token("$END", "", end.char_pos, end.line, end.column), True)
    except UnexpectedToken as error:
        raise _unexpected(error.token, parser) from None
    except UnexpectedCharacters as error:
        word = text[error.pos_in_stream :].split(maxsplit=1)[0] if error.char.isprintable() else error.char
        raise _unexpected(Token("", word or error.char, line=error.line, column=error.column), parser) from None
    if not is_small(text):
        check_size(tree)
    return Parsed(text, tree, names)


def _named_tokens(parser: InteractiveParser, names: Names) -> Iterator[Token]:
    """The tokens, with declarations noted and IRIs resolved as they pass. Prefixed names come out as IRIs."""
    before, last = Token("", ""), Token("", "")
    for token in parser.lexer_thread.lex(parser.parser_state):
        try:
            if token.type == "VAR":
                token.value = f"?{token[1:]}"
            elif token.type == "IRI":
                iri = names.resolve(token)
                token.value = f"<{iri}>"
                if last.type == "BASE":
                    names.base = iri
                elif before.type == "PREFIX":
                    names.prefixes[last.partition(":")[0]] = iri
            elif token.type == "PNAME" and last.type != "PREFIX":
                if token.partition(":")[0] not in names.prefixes and (
                    keyword := _leading_keyword(parser, token, names)
                ):
                    token = keyword
                else:
                    token.type, token.value = "IRI", f"<{names.expand(token)}>"
        except ValueError as error:
            raise invalid(token, f"{token[:80]} is not an IRI: {error}") from None
        before, last = last, token
        yield token


def _leading_keyword(parser: InteractiveParser, name: Token, names: Names) -> Token | None:
    """Oxigraph reads `GRAPH:g` as a keyword and a name, unless `GRAPH:` is a prefix. This takes the keyword off."""
    prefix = name.partition(":")[0]
    for kind in parser.accepts() - _TERMINALS.keys():
        keyword, rest = prefix[: len(kind)], prefix[len(kind) :]
        is_followed = not rest or rest in names.prefixes or rest.upper().startswith(("NAMED", "SILENT"))
        if keyword.upper() == kind and keyword != "A" and is_followed:
            parser.lexer_thread.state.line_ctr.char_pos -= len(name) - len(keyword)
            parser.lexer_thread.state.line_ctr.column -= len(name) - len(keyword)
            return name.update(kind, keyword)
    return None


def _unexpected(token: Token, parser: InteractiveParser) -> InvalidInput:
    wanted = {_TERMINALS.get(name) or f"'{_lark().get_terminal(name).pattern.value}'" for name in parser.accepts()}
    found = repr(token[:40]) if token else "end of text"
    return invalid(token, f"unexpected {found}; expected {', '.join(sorted(wanted))}")
