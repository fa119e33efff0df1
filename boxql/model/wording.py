"""Puts the model's reasons into words, with the names that the query's dataset gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pyoxigraph import Literal, NamedNode, Triple

from boxql.embed.evidence.source import Name, Phrase, Reason
from boxql.embed.predict.verdicts import cited
from boxql.embed.text import WORD
from boxql.model import tokens
from boxql.model.contents import tokens_of_literals
from boxql.model.naming import name
from boxql.model.vocabulary import Entity, Vocabulary
from boxql.store.labels import Visible
from boxql.store.names import local_name
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE

NO_REASON = "from its likeness to other facts, with no stored path"
NO_SUPPORT = "No stored path speaks for it."
# The group of facts that have no rule for them, and of those that have none against them.
OTHERS = {True: "by likeness to other facts", False: "where it does not fit the other facts"}


@dataclass(frozen=True)
class Told:
    supports: bool
    text: str
    facts: tuple[Triple, ...]


@dataclass(frozen=True)
class Case:
    """What speaks for one fact, and against it. As a string, it ends a sentence that states the fact."""

    reasons: tuple[Told, ...]

    def __str__(self) -> str:
        support = "; and ".join(reason.text for reason in self.reasons if reason.supports)
        against = "".join(f" Against: {reason.text}." for reason in self.reasons if not reason.supports)
        return f"{f'because {support}' if support else NO_REASON}.{against}"

    def in_full(self) -> str:
        """As sentences of its own."""
        told = [f"{'For' if reason.supports else 'Against'}: {reason.text}." for reason in self.reasons]
        return " ".join(told if any(reason.supports for reason in self.reasons) else [*told, NO_SUPPORT])


@dataclass(frozen=True)
class Wording:
    snapshot: Snapshot
    vocabulary: Vocabulary
    visible: Visible
    labels: tuple[str, ...]
    table: int = 1  # that the hashes of words are folded into
    _names: dict[object, str] = field(default_factory=dict)

    def case(self, reasons: Sequence[Reason]) -> Case:
        return Case(tuple(map(self._told, cited(reasons))))

    def group(self, predicate: int, rule: Phrase, *, supports: bool) -> str:
        return self.title(predicate) + (self.phrase(rule) or OTHERS[supports])

    def title(self, predicate: int) -> str:
        """How the names of a predicate's groups begin."""
        return f"{self._spelled(Name('property', predicate))} — "

    def phrase(self, phrase: Phrase) -> str:
        return "".join(part if isinstance(part, str) else self._spelled(part) for part in phrase)

    def facts(self, *facts: Triple) -> str:
        return ", ".join(f"{self.name(s)} {self._verb(p)} {self.name(o)}" for s, p, o in facts)

    def name(self, term: Entity) -> str:
        if term not in self._names:
            self._names[term] = (
                str(term) if isinstance(term, Literal) else name(self.snapshot, self.visible, term, self.labels)
            )
        return self._names[term]

    def _verb(self, predicate: NamedNode) -> str:
        """A sentence that spells out its predicates' IRIs cannot be read."""
        name = self.name(predicate)
        return local_name(predicate.value) or name if name == str(predicate) else name

    def _told(self, reason: Reason) -> Told:
        return Told(reason.supports, self.phrase(reason.text), tuple(self.vocabulary.triple(*f) for f in reason.facts))

    def _spelled(self, part: Name | Entity) -> str:
        if not isinstance(part, Name):
            return self.name(part)
        if part.kind == "entity":
            return self.name(self.vocabulary.entities.terms[part.number])
        if part.kind != "word":
            predicate = self.vocabulary.predicates.terms[part.number]
            return "type" if part.kind == "property" and predicate == TYPE else self._verb(predicate)
        if part not in self._names:
            self._names[part] = self._word(part.number, self.vocabulary.entities.terms[part.entity])
        return self._names[part]

    def _word(self, number: int, entity: Entity) -> str:
        """The model keeps only hashes, so the word is found again among the entity's own."""
        assert not isinstance(entity, Literal)
        stored = self.snapshot.store.quads_for_pattern(entity, None, None)
        quads = (quad for quad in stored if self.visible(quad.graph_name))
        own = [token for _, some in tokens_of_literals(quads, self.vocabulary) for token in some]
        own += tokens.of_local_name(entity) if isinstance(entity, NamedNode) else ()
        found = (shown for field, key, shown in own if field == WORD and tokens.hashed(key) % self.table == number)
        return next(found, "a like text")
