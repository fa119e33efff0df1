"""The engine on a data folder, with rows that are easy to compare."""

from pyoxigraph import Literal

from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.query import Query
from boxql.answer.update import update
from boxql.store.snapshot import newest
from boxql.store.writer import Writer
from tests.graphs import PREFIXES

EX = "http://example.org/"
XSD = "http://www.w3.org/2001/XMLSchema#"
# On one line, so that a query starts on line 2.
PROLOGUE = " ".join(PREFIXES.split()) + "\n"
_NUMBERS = {f"{XSD}double": float, f"{XSD}integer": int}


def plain(term):
    if isinstance(term, Literal):
        return _NUMBERS.get(term.datatype.value, str)(term.value)
    return term.value.replace(EX, ":")


def rows_of(results):
    names = [variable.value for variable in results.variables]
    return [{name: plain(row[name]) for name in names if row[name] is not None} for row in results]


def guesses(rows, confidence="confidence"):
    return [row for row in rows if row.get(confidence, 1) < 1]


def column(rows, name):
    return [row.get(name) for row in rows]


class Asker:
    def __init__(self, folder, **settings):
        self.engine, self.snapshot = Engine(folder, EngineSettings(**settings)), newest(folder)

    def answer(self, text, **request):
        return self.engine.query(self.snapshot, Query(PROLOGUE + text, **request))

    def rows(self, text, **request):
        return rows_of(self.answer(text, **request).results)

    def notices(self, text):
        return "\n".join(self.answer(text).notices)

    def explain(self, text):
        return self.engine.explain(self.snapshot, Query(PROLOGUE + text))

    def update(self, text):
        with Writer(self.engine.folder) as writer, writer.transaction() as transaction:
            update(transaction, self.engine, Query(PROLOGUE + text))
        self.snapshot = newest(self.engine.folder)
