"""The demo's graph: real facts about countries, from the countryinfo package, with some hidden and one wrong."""

import random
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from countryinfo import all_countries
from pyoxigraph import Literal, NamedNode, Triple

from boxql.store.terms import TYPE

NAMESPACE = "http://example.org/world/"
PREFIXES = {"": NAMESPACE, "rdfs": "http://www.w3.org/2000/01/rdf-schema#"}
LABEL = NamedNode(PREFIXES["rdfs"] + "label")
# The field of a country's record, the predicate, and the class of its objects.
FIELDS = [
    ("region", "region", "Region"),
    ("subregion", "subregion", "Subregion"),
    ("languages", "language", "Language"),
    ("currencies", "currency", "Currency"),
    ("timezones", "timezone", "Timezone"),
]
# The package still lists Serbia and Montenegro, beside the two countries that it became.
DISSOLVED = "SCG"
HIDDEN_PER_PREDICATE = 5
HIDDEN_PREDICATES = ["borders", "subregion", "language", "currency"]
# A slip that people do make.
PLANTED = ("Austria", "region", "Oceania")


def world() -> tuple[list[Triple], list[Triple], Triple]:
    """The facts to store, the facts to hide, and the stored one that is wrong.

    The hidden ones are drawn blindly, so some cannot be guessed.
    """
    facts = list(dict.fromkeys(_facts()))
    rng = random.Random(0)
    hidden = [
        fact
        for predicate in map(_node, HIDDEN_PREDICATES)
        for fact in rng.sample([fact for fact in facts if fact.predicate == predicate], HIDDEN_PER_PREDICATE)
    ]
    # A border is hidden from both of its sides, or finding it would be no feat.
    gone = {(fact.predicate, frozenset([fact.subject, fact.object])) for fact in hidden}
    kept = [fact for fact in facts if (fact.predicate, frozenset([fact.subject, fact.object])) not in gone]
    wrong = Triple(*map(_node, PLANTED))
    return [*kept, wrong], hidden, wrong


def spoken(fact: Triple) -> str:
    return " ".join(str(term).strip("<>").removeprefix(NAMESPACE).replace("_", " ") for term in fact)


def _facts() -> Iterator[Triple]:
    records: list[Any] = sorted((country.info() for country in all_countries()), key=lambda r: r["name"])
    # Some countries are listed under two names, and some parts of countries under the code of the whole.
    by_code = {r["ISO"]["alpha3"]: r for r in sorted(records, key=lambda r: r.get("area") or 0) if r["ISO"]["alpha3"]}
    by_code.pop(DISSOLVED, None)
    for _, record in sorted(by_code.items()):
        country = _node(record["name"])
        yield from _described(country, "Country", record["name"])
        for code in record.get("borders") or []:
            if code in by_code:
                yield Triple(country, _node("borders"), _node(by_code[code]["name"]))
        for field, predicate, kind in FIELDS:
            values = record.get(field) or []
            for value in [values] if isinstance(values, str) else values:
                yield Triple(country, _node(predicate), _node(value))
                yield from _described(_node(value), kind, value)


def _described(node: NamedNode, kind: str, label: str) -> Iterator[Triple]:
    yield Triple(node, TYPE, _node(kind))
    yield Triple(node, LABEL, Literal(label))


def _node(name: str) -> NamedNode:
    """An IRI that can be typed as a prefixed name: `:Sao_Tome_and_Principe`, `:UTC-04_00`."""
    plain = unicodedata.normalize("NFKD", name.replace("\N{MINUS SIGN}", "-")).encode("ascii", "ignore").decode()
    return NamedNode(NAMESPACE + re.sub(r"[^\w-]+", "_", plain).strip("_"))
