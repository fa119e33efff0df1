"""The facts that may belong in one list. A survey finds them once for each model, and each write has them scored anew.

All work goes in short steps, and `progress` hears of each. It may raise to pause the work, and no step is lost.
"""

from collections.abc import Callable

import numpy as np
from pyoxigraph import BlankNode, NamedNode

from boxql import limits
from boxql.answer.lists.kinds import Kind
from boxql.answer.predictor import Predictor
from boxql.embed.graph import Floats, Ids, among, distinct
from boxql.model.options import Progress
from boxql.model.vocabulary import Vocabulary
from boxql.store.snapshot import Snapshot

Listener = Callable[[Progress], None]
NO_FACTS = np.empty((0, 3), np.int64)
# A fact of less merit than this is kept only to fill a list to this length.
FAINT, FEWEST = 0.01, 1000
# The entities of a write are looked at before the next answer. If there are more than this, a new survey starts too.
TOUCHED = 256
SCORED_AT_ONCE = 4096


class Survey:
    def __init__(self, plan: Ids) -> None:
        self._plan, self._done = plan, 0
        self._facts, self._merits = NO_FACTS, np.empty(0)

    def finish(self, kind: Kind, progress: Listener) -> Ids:
        while self._done < len(self._plan):
            progress(Progress(kind.stage, self._done / len(self._plan)))
            facts, merits = kind.examine(self._plan[self._done : self._done + kind.at_once])
            facts, merits = np.concatenate([self._facts, facts]), np.r_[self._merits, merits]
            if (most := min(max(int((merits >= FAINT).sum()), FEWEST), limits.ROWS)) < len(merits):
                kept = np.argpartition(-merits, most)[:most]
                facts, merits = facts[kept], merits[kept]
            self._facts, self._merits, self._done = facts, merits, self._done + kind.at_once
        return self._facts


class Shortlist:
    def __init__(self, kind: type[Kind], predictor: Predictor, version: str) -> None:
        self.kind, self.predictor, self._version = kind(predictor.search.links), predictor, version
        self.is_made = False
        self.descriptions: dict[tuple[int, ...], tuple[str, ...]] = {}  # by fact, until the next write
        self._survey: Survey | None = Survey(self.kind.plan())
        self._surveyed, self._later = NO_FACTS, NO_FACTS  # the facts of the last survey, and those that writes led to
        self._scoring: tuple[Ids, list[Floats]] | None = None

    def follow(self, predictor: Predictor, snapshot: Snapshot) -> None:
        before, changes = self.predictor, snapshot.changes_since(self._version)
        if predictor.search is before.search and snapshot.version == self._version:
            return
        kind = type(self.kind)(predictor.search.links)
        ends = {end for change in changes or () for end in (change.quad.subject, change.quad.object)}
        touched = predictor.entities(end for end in ends if isinstance(end, NamedNode | BlankNode))
        touched = np.sort(touched[touched >= 0])
        if changes is None or len(touched) > TOUCHED or predictor.version != before.version:
            known = distinct(np.concatenate([self._surveyed, self._later]))
            self._survey, self._later = Survey(kind.plan()), NO_FACTS
            self._surveyed = _renumbered(known, before.vocabulary, predictor)
        self._later = distinct(np.concatenate([self._later, about(kind, touched[:TOUCHED])]))
        self.kind, self.predictor, self._version = kind, predictor, snapshot.version
        self._scoring, self.descriptions = None, {}

    def survey(self, progress: Listener) -> None:
        """Finishes the survey that is under way, if one is."""
        if self._survey:
            self._surveyed = self._survey.finish(self.kind, progress)
            self._survey, self._scoring, self.is_made = None, None, True

    def scored(self, progress: Listener) -> tuple[Ids, Floats]:
        """The facts, with those first that lead among equals, and their confidences as `kind` gives them."""
        if not self._scoring:
            leading, facts = self.kind.leading(), distinct(np.concatenate([self._surveyed, self._later]))
            self._scoring = np.concatenate([leading, facts[~among(facts, leading)]]), []
        facts, parts = self._scoring
        for start in range(len(parts) * SCORED_AT_ONCE, len(facts), SCORED_AT_ONCE):
            progress(Progress("Scoring the rows", start / len(facts)))
            parts.append(self.kind.confidence(facts[start : start + SCORED_AT_ONCE]))
        return facts, np.concatenate([np.empty(0), *parts])


def about(kind: Kind, entities: Ids) -> Ids:
    """The facts of some entities that may belong in the list."""
    return Survey(kind.plan(entities)).finish(kind, lambda _: None)


def _renumbered(facts: Ids, old: Vocabulary, new: Predictor) -> Ids:
    """With another model's ids. What that does not know is left out."""
    subjects, objects = (new.entities(map(old.entities.terms.__getitem__, ends)) for ends in facts[:, ::2].T.tolist())
    facts = np.stack([subjects, new.predicates(old.predicates.terms)[facts[:, 1]], objects], 1)
    return facts.compress((facts >= 0).all(1), 0)
