"""Tells the queries that no rewrite would change, without the cost of a parse tree."""

import re
from collections.abc import Collection

from boxql.answer.dataset import Dataset
from boxql.store.forms import WIDE

# Strings, IRIs, local names and comments, in which nothing is a keyword or an operator.
_TERMS = re.compile(
    r""" <[a-z][a-z0-9+.-]*:[^<>"{}|^`\x00-\x20]*>
    | :(?:[\w%:-]+|\\.|\.+(?=\w))*+
    | \"\"\"(?:"{0,2}(?:[^"\\]|\\.))*+\"\"\" | '''(?:'{0,2}(?:[^'\\]|\\.))*+'''
    | "(?:[^"\\\r\n]+|\\.)*+" | '(?:[^'\\\r\n]+|\\.)*+'
    | \#[^\r\n]* """,
    re.VERBOSE | re.DOTALL,
)
# The usual search for a word, which Oxigraph gets right.
_SIMPLE_REGEX = re.compile(
    r"""regex\s*\(\s* (?:\?\w+|str\(\?\w+\)) \s*,\s*
    (["']) (?:[\w ^$|:/@-]|\.[*+]?){0,100} \1 (?:\s*,\s*\1i\1)? \s*\)""",
    re.VERBOSE,
)
_LONE_MARK = re.compile(r"\?(?!\w)")
_WORDS = ("regex", "replace", "group_concat", "bnode", "service")
_SUSPECT = re.compile(
    r""" (?: [?$]\w++ | [\d)] | \^\^[\w-]*: ) \s* [-+*/]           # Arithmetic
    | (?: [:)] | \ba ) \s* (?: \* | \?(?!\w) ) | (?<!\|)\|(?!\|)    # Paths with *, ? or |
    | graph \s* [?$]\w++ (?! \s* \{ [^{}()]+ \} )                   # GRAPH with more than triples in it
    | distinct \s* \* \s* \) """,
    re.VERBOSE,
)


def needs_rewriting(text: str, dataset: Dataset, wide: Collection[str]) -> bool:
    return dataset.is_merged or not is_trusted(text) or (bool(wide) and _may_compute(text))


def is_trusted(text: str) -> bool:
    """True only if Oxigraph answers the query rightly on a single default graph. False decides nothing."""
    letters = text.lower()
    has_path = letters.count("*") > letters.count("select *") or "|" in letters or _LONE_MARK.search(letters)
    if not ("(" in letters or has_path or "graph" in letters or "service" in letters):
        return True
    if "regex" in letters:
        letters = _SIMPLE_REGEX.sub("()", letters)
    skeleton = _TERMS.sub(_shrunk, letters)
    return not (WIDE.search(text) or any(word in skeleton for word in _WORDS) or _SUSPECT.search(skeleton))


def _may_compute(text: str) -> bool:
    """False only if the query has neither an expression nor an order."""
    return "(" in text or "order" in text.lower()


def _shrunk(term: re.Match[str]) -> str:
    return " " if term[0][0] == "#" else ":"
