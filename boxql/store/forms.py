"""Literals as they were written.

Oxigraph stores numbers, dates and booleans by value: `"07"^^xsd:int` becomes `"7"^^xsd:integer`, and queries see that.
A table beside the store has the written forms of each quad where they differ, by the stored quad's N-Quads text.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any, cast

from pyoxigraph import Literal, Quad, QuerySolutions, RdfFormat, Store, Triple, parse, serialize

from boxql.store.table import Table

XSD = "http://www.w3.org/2001/XMLSchema#"
_TYPED = f'"^^<{XSD}'
# As a number, which is found in bytes several times as fast.
CARET = ord("^")
# A quad has at most one literal, and no other quotes. One with an escape is no number or date, and is stored as it is.
_LITERAL = re.compile(rf'"[^"\\]*"\^\^<{re.escape(XSD)}\w+>')
_ALWAYS_KEPT = re.compile(
    r'"(?:-?[1-9][0-9]{0,17}|0)".*#integer>|"(?:true|false)".*#boolean>|"[1-9][0-9]{3}(?:-..-..".*#date|".*#gYear)>'
    r'|"-?(?:[1-9][0-9]{0,17}|0)\.[0-9]{0,17}[1-9]".*#decimal>'
    r"|.*#(?:anyURI|token|normalizedString|language)>"
)
# A number with so many digits in a row may be one that Oxigraph cannot hold, and so takes for no number.
WIDE = re.compile(r"[0-9]{19}")
EXACT_TYPE = re.compile(rf"{XSD}(?:decimal|(?:non)?(?:[Pp]ositive|[Nn]egative)Integer|integer|long|unsignedLong)")
# No literal of up to so many characters is a wide number.
_NARROW = len(f'"{"9" * 18}"^^<{XSD}long>')
# Quads that are handled at a time. So few stay in the processor's cache.
BATCH = 1_000
# Literals whose stored form is remembered during a load.
_REMEMBERED = 100_000


def as_written(table: Table, quads: Iterable[Quad]) -> Iterator[Quad]:
    """Stored quads as they came in. One that came in several forms, such as `1` and `01`, gives each."""
    if not table:
        return iter(quads)
    remaining = iter(quads)
    batches = iter(lambda: list(islice(remaining, BATCH)), [])
    return chain.from_iterable(_batch_as_written(table, batch) for batch in batches)


def _batch_as_written(table: Table, quads: list[Quad]) -> list[Quad]:
    """Oxigraph writes and parses a quad in less time than Python takes to look at one, or to make one."""
    lines = (serialize(quads, format=RdfFormat.N_QUADS) or b"").split(b"\n")
    changed = _written_lines(table, lines)
    parsed = [*parse(b"\n".join(changed.values()), RdfFormat.N_QUADS, lenient=True)]
    for at, written in reversed(changed.items()):
        forms = written.count(b"\n") + 1
        quads[at : at + 1] = parsed[-forms:]
        del parsed[-forms:]
    return quads


def written_text(table: Table, text: bytes) -> bytes:
    """As `as_written`, for N-Quads."""
    if not table or CARET not in text:
        return text
    lines = text.split(b"\n")
    for at, written in _written_lines(table, lines).items():
        lines[at] = written
    return b"\n".join(lines)


def _written_lines(table: Table, lines: list[bytes]) -> dict[int, bytes]:
    """The lines that came in other forms, by their place."""
    changed = {}
    for at, whole in enumerate(lines):
        if CARET in whole and (forms := table[line := whole[:-2].decode()]):
            start, end = _span(line)
            before, after = line[:start], f"{line[end:]} ."
            changed[at] = (before + forms.replace("\t", f"{after}\n{before}") + after).encode()
    return changed


def as_stored(quads: Iterable[Quad]) -> Iterable[Quad]:
    """The quads in the form that a store gives them, each once."""
    store = Store()
    store.extend(quads)
    return [*store][::-1]  # It gives the newest first.


def literal_of(statement: Quad | Triple) -> Literal | None:
    """The literal that a statement ends in, also inside triple terms."""
    term = statement.object
    return literal_of(term) if isinstance(term, Triple) else term if isinstance(term, Literal) else None


def with_literal(quad: Quad, literal: Literal) -> Quad:
    return Quad(quad.subject, quad.predicate, _replaced(quad.object, literal), quad.graph_name)


def _replaced(term: Any, literal: Literal) -> Any:
    return Triple(term.subject, term.predicate, _replaced(term.object, literal)) if type(term) is Triple else literal


def forget(table: Table, stored: Quad, only: Quad | None = None) -> bool:
    """Forgets all forms of a stored quad, or only the given one. Says whether none is left."""
    if not (table or only) or _TYPED not in (line := str(stored)):
        return True
    forms = table[line]
    left = [] if only is None else [form for form in _split(forms, line) if form != str(literal_of(only))]
    if forms:
        table.changed[line] = "\t".join(left)
    return not left


def wide_predicates(quads: Iterable[Quad]) -> list[str]:
    """What `Arrivals.wide` would have found."""
    found = (match for quad in quads for match in _typed_literals(f"{quad} .\n".encode()))
    return sorted({_predicate(match) for match in found if _is_wide(match[0])})


class Arrivals:
    """Finds what the table must learn from quads on their way into a store. Its `changed` is for the table's.

    `wide` gets the predicates that come with a wide number.
    """

    def __init__(self, table: Table, store: Store | None) -> None:
        self._table, self._store = table, store
        self._stored_forms: dict[str, str] = {}
        # Hashes of the quads that came in their stored form. A bulk load shows nothing in the store before it ends.
        self._plain: set[int] = set()
        self.changed: dict[str, str] = {}
        self.wide: set[str] = set()

    def note(self, text: bytes) -> None:
        """Takes N-Quads, before they are added to the store."""
        found = _typed_literals(text)
        self._learn(literals := {match[0] for match in found})
        if wide := {form for form in literals if len(form) > _NARROW and _is_wide(form)}:
            self.wide.update(_predicate(match) for match in found if match[0] in wide)
        earlier: Callable[[str], str] | None = self._table.__getitem__ if self._table else None
        for match in found:
            line, form = match.string, match[0]
            if (stored := self._stored_forms[form]) == form:
                self._plain.add(hash(line))
            else:
                line = line.replace(form, stored)
            forms = self.changed.get(line) or (earlier and earlier(line))
            if not forms and stored != form:
                forms = stored if self._is_held(line) else None
                self.changed[line] = f"{forms}\t{form}" if forms else form
            elif forms and form not in forms.split("\t"):
                self.changed[line] = f"{forms}\t{form}"

    def _is_held(self, line: str) -> bool:
        if hash(line) in self._plain:
            return True
        return self._store is not None and next(parse(f"{line} .", RdfFormat.N_QUADS)) in self._store

    def _learn(self, forms: set[str]) -> None:
        if len(self._stored_forms) > _REMEMBERED:
            self._stored_forms.clear()
        new = forms.difference(self._stored_forms)
        doubtful = [form for form in new if not _ALWAYS_KEPT.fullmatch(form)]
        self._stored_forms.update(zip(new, new, strict=True))
        self._stored_forms.update(zip(doubtful, _stored_forms(doubtful), strict=True))


def _typed_literals(text: bytes) -> list[re.Match[str]]:
    """Each in its line of N-Quads, less the dot."""
    lines = [line[:-2].decode() for line in text.split(b"\n") if CARET in line] if CARET in text else []
    return [match for line in lines if (match := _LITERAL.match(line, line.find('"')))]


def _predicate(literal: re.Match[str]) -> str:
    return literal.string[: literal.start()].split()[-1]


def _is_wide(form: str) -> bool:
    return bool(EXACT_TYPE.search(form) and WIDE.search(form))


def _stored_forms(forms: Collection[str]) -> list[str]:
    """Oxigraph is asked, so that its rules are not written a second time."""
    if not forms:
        return []
    rows = cast(QuerySolutions, Store().query(f"SELECT ?o {{ VALUES ?o {{ {' '.join(forms)} }} }}"))
    return [str(row[0]) for row in rows]


def _split(forms: str, line: str) -> list[str]:
    """The forms of a stored quad, also if it has just the stored one."""
    return forms.split("\t") if forms else [line[slice(*_span(line))]]


def _span(line: str) -> tuple[int, int]:
    """Where the typed literal of a quad stands."""
    return line.find('"'), line.find(">", line.rfind('"')) + 1
