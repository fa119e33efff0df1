"""Turns literals into tokens: words in any script, the character 4-grams of names, and rounded numbers and dates."""

import math
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import suppress

import regex
from pyoxigraph import Literal, NamedNode

from boxql.embed.text import GRAM, NAME, WORD
from boxql.store.names import local_name

XSD = "http://www.w3.org/2001/XMLSchema#"
NUMBERS = frozenset(NamedNode(XSD + name) for name in ("integer", "decimal", "double", "float"))
# Only the start of a literal is read. An entity is known by a bounded number of tokens anyway.
LONGEST_TEXT, LONGEST_NAME = 1000, 60
# A word is cut to this length, which serves as a stemmer for any language.
STEM = 7

_ACCENTS = regex.compile("[\u0300-\u036f]")
# Scripts that put no space between words are read as overlapping pairs of characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}](?=([{_UNSPACED}]?))|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.V1)
_DATE = regex.compile(r"(-?\d{4})(-\d\d(-\d\d)?)?(?:$|[TZ+-])")
_CAMEL_CASE = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")

Token = tuple[int, str, str]
"""Its field; the key that is hashed; and how to show it to a person."""


def hashed(key: str) -> int:
    return zlib.crc32(key.encode(errors="replace")) >> 1


def of_literal(predicate: NamedNode, literal: Literal, is_name: bool) -> Iterator[Token]:
    text = literal.value[:LONGEST_TEXT]
    if not is_name and (date := _DATE.match(text)) and (date[2] or literal.datatype not in NUMBERS or _is_year(text)):
        yield from _of_date(local_name(predicate.value), date[1], date[0][:10].rstrip("TZ+-"))
    elif literal.datatype in NUMBERS:
        yield from _of_number(local_name(predicate.value), text)
    else:
        yield from _of_words(_words(text), is_name)


def of_predicate(predicate: NamedNode) -> Token:
    """That an entity has such a literal at all says what kind of thing it is."""
    return WORD, predicate.value, f"a value for {local_name(predicate.value)}"


def of_local_name(entity: NamedNode) -> Iterator[Token]:
    return _of_words(words_of_local_name(entity), is_name=True)


def words_of_local_name(entity: NamedNode) -> list[str]:
    """Only its words count. A part with a digit is an identifier."""
    words = _words(_CAMEL_CASE.sub(" ", local_name(entity.value)[:LONGEST_NAME]))
    return [word for word in words if word.isalpha() and (len(word) > 2 or not word.isascii())]


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return [match[0] + (match[1] or "") for match in _WORD.finditer(text.casefold())]


def _of_words(words: list[str], is_name: bool) -> Iterator[Token]:
    for word in words:
        if len(word) == 1 and word.isascii() and word.isalpha() and len(words) > 2:
            continue  # An initial or an article.
        stem, shown = word.removesuffix("s")[:STEM] if word.isalpha() and len(word) > 3 else word, f"“{word}”"
        yield WORD, stem, shown
        if is_name:
            yield NAME, stem, shown
    spelled = f" {' '.join(words)[:LONGEST_NAME]} "
    for start in range(len(spelled) - 3 if is_name else 0):
        yield GRAM, spelled[start : start + 4], ""


def _is_year(text: str) -> bool:
    return text.strip().isdecimal() and 1000 <= int(text) <= 2100


def _of_date(name: str, year: str, day: str) -> Iterator[Token]:
    """Dates of all predicates compare, so that a work's year can meet its maker's."""
    yield WORD, day, f"{name} {day}"
    yield WORD, year, f"{name} in {year}"
    yield WORD, f"{year[:-1]}?", f"{name} in the {year[:-1]}0s"
    yield WORD, f"{year[:-2]}??", f"{name} in the {year[:-2]}00s"


def _of_number(name: str, text: str) -> Iterator[Token]:
    """Near numbers share their coarser tokens."""
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            for digits in (4, 3, 2, 1):
                yield WORD, f"{name} {number:.{digits - 1}e}", f"{name} of about {float(f'{number:.{digits}g}'):,.12g}"
