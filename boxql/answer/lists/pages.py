"""Answers a request for a list: chooses its rows, and puts their reasons into words."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from pyoxigraph import Literal

from boxql.answer.lists.kinds import Kind, Missing, Wrong
from boxql.answer.lists.listing import AUDIT, SUGGEST, Listing, Page
from boxql.answer.lists.shortlist import TOUCHED, Listener, Shortlist, about
from boxql.answer.predictor import Predictor, Predictors
from boxql.embed.graph import Flags, Floats, Ids, among, distinct
from boxql.embed.predict.link_predictor import ENTAILED
from boxql.embed.predict.verdicts import group_of
from boxql.errors import LimitExceeded
from boxql.model.options import Progress
from boxql.store.names import with_common
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE, read_entity

KINDS: dict[str, type[Kind]] = {SUGGEST: Missing, AUDIT: Wrong}
COLUMNS = ("subject", "predicate", "object", "confidence", "evidence", "group")
DESCRIBED_AT_ONCE = 256


class Filters(NamedTuple):
    """None where any will do."""

    predicates: Ids | None
    classes: Ids | None
    entities: Ids | None


class Lists:
    """Keeps the lists that have been asked for. `progress` is as in `shortlist.py`."""

    def __init__(self) -> None:
        self._kept: dict[str, Shortlist] = {}

    def page(
        self, predictors: Predictors, snapshot: Snapshot, listing: Listing, progress: Listener, *, at_once: bool = False
    ) -> Page:
        """`at_once`, a list that has been made does not wait for a new survey. `advance` is then to see to that."""
        predictor = predictors.at(snapshot, None)
        notices: list[str] = []
        filters = Filters(
            _ids(predictor, "predicate", listing.predicates, notices),
            _ids(predictor, "class", listing.classes, notices),
            _ids(predictor, "entity", listing.entities, notices),
        )
        if listing.name not in self._kept:
            self._kept[listing.name] = Shortlist(KINDS[listing.name], predictor, snapshot.version)
        (shortlist := self._kept[listing.name]).follow(predictor, snapshot)
        if not (at_once and shortlist.is_made):
            shortlist.survey(progress)
        facts, confidences = _chosen(shortlist, listing, filters, progress)
        columns = (*COLUMNS, "instead") if listing.name == AUDIT else COLUMNS
        lines = [
            "\t".join(f"?{column}" for column in columns),
            *_lines(shortlist, listing, facts, confidences, progress),
        ]
        return Page("\n".join([*lines, ""]).encode(), tuple(notices), predictor.version)

    def advance(self, predictors: Predictors, snapshot: Snapshot, progress: Listener) -> None:
        for shortlist in self._kept.values():
            shortlist.follow(predictors.at(snapshot, None), snapshot)
            shortlist.survey(progress)


def _ids(predictor: Predictor, name: str, texts: Sequence[str], notices: list[str]) -> Ids | None:
    """Of a filter's values, which are IRIs, prefixed names or blank nodes. None if it has no value."""
    if len(texts) > TOUCHED:
        raise LimitExceeded(f"A list takes at most {TOUCHED} values for {name}.")
    prefixes, terms = with_common(predictor.wording.snapshot.prefixes), []
    for text in texts:
        prefix, colon, local = text.partition(":")
        is_prefixed = colon and prefix in prefixes and not local.startswith("//")
        terms.append(read_entity(prefixes[prefix] + local if is_prefixed else text))
    ids = predictor.predicates(terms) if name == "predicate" else predictor.entities(terms)
    notices += [f"The model knows no {name} {term}." for term, number in zip(terms, ids, strict=True) if number < 0]
    return ids[ids >= 0] if texts else None


def _chosen(shortlist: Shortlist, listing: Listing, filters: Filters, progress: Listener) -> tuple[Ids, Floats]:
    """The rows that pass the filters, in order. Of the groups, only the predicates are known so far."""
    predicates, classes, entities = filters
    kind, predictor, (facts, confidences) = shortlist.kind, shortlist.predictor, shortlist.scored(progress)
    if entities is not None:
        more = about(kind, entities)
        more = distinct(more[~among(more, facts)])
        facts, confidences = np.concatenate([facts, more]), np.r_[confidences, kind.confidence(more)]
    merits = kind.merit(confidences)
    kept = merits >= kind.merit(np.array(listing.bound))
    if entities is not None:
        kept &= np.isin(facts[:, ::2], entities).any(1)
    if predicates is not None:
        kept &= np.isin(facts[:, 1], predicates)
    if classes is not None:
        kept[kept] = _are_members(predictor, facts[kept, 0], classes)
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(-merits[rows], kind="stable")]
    rows = rows[kind.once(facts[rows])]
    if listing.groups:
        titles = {number: predictor.wording.title(number) for number in np.unique(facts[rows, 1]).tolist()}
        named = [number for number, title in titles.items() if any(group.startswith(title) for group in listing.groups)]
        rows = rows[np.isin(facts[rows, 1], named)]
    return facts[rows], confidences[rows]


def _are_members(predictor: Predictor, entities: Ids, classes: Ids) -> Flags:
    links, found = predictor.search.links, np.zeros(len(entities), bool)
    if (is_a := predictor.predicates([TYPE])[0]) >= 0:
        for class_ in classes:
            facts = np.c_[entities, np.full((len(entities), 2), (is_a, class_))]
            found |= links.is_stored(facts) | (links.ruled(facts) == ENTAILED)
    return found


def _lines(
    shortlist: Shortlist, listing: Listing, facts: Ids, confidences: Floats, progress: Listener
) -> Iterator[str]:
    """The page's rows as TSV. Only they are described, unless it takes that to find a group's."""
    page, triple = slice(listing.offset, listing.offset + listing.top), shortlist.predictor.vocabulary.triple
    if not listing.groups:
        facts, confidences, page = facts[page], confidences[page], slice(0, None)
    groups = {str(Literal(group)) for group in listing.groups}
    rows = zip(facts.tolist(), confidences.tolist(), _descriptions(shortlist, facts, progress), strict=True)
    wanted = (row for row in rows if not groups or row[2][1] in groups)
    for fact, confidence, cells in islice(wanted, page.start, page.stop):
        yield "\t".join([*map(str, triple(*fact)), str(Literal(confidence)), *cells])


def _descriptions(shortlist: Shortlist, facts: Ids, progress: Listener) -> Iterator[tuple[str, ...]]:
    known = shortlist.descriptions
    for start in range(0, len(facts), DESCRIBED_AT_ONCE):
        some = [*map(tuple, facts[start : start + DESCRIBED_AT_ONCE].tolist())]
        if new := [fact for fact in some if fact not in known]:
            known |= zip(new, _described(shortlist.kind, shortlist.predictor, np.array(new)), strict=True)
            progress(Progress("Writing the evidence", start / len(facts)))
        yield from map(known.__getitem__, some)


def _described(kind: Kind, predictor: Predictor, facts: Ids) -> list[tuple[str, ...]]:
    """The cells from `evidence` on."""
    wording, reasons, supports = predictor.wording, kind.links.reasons(facts), isinstance(kind, Missing)
    groups = (group_of(own, kind.links.graph, supports=supports) for own in reasons)
    pairs = zip(facts[:, 1].tolist(), groups, strict=True)
    columns: list[list[Any]] = [
        [Literal(wording.case(own).in_full()) for own in reasons],
        [Literal(wording.group(predicate, group, supports=supports)) for predicate, group in pairs],
    ]
    if isinstance(kind, Wrong):
        columns.append(
            [predictor.vocabulary.entities.terms[rival] if rival >= 0 else "" for rival in kind.instead(facts)]
        )
    return [tuple(map(str, cells)) for cells in zip(*columns, strict=True)]
