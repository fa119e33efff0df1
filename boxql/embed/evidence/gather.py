"""Gathers the graph's evidence on the candidates for one-hop questions."""

import threading

import numpy as np

from boxql.embed.evidence import buffer as columns
from boxql.embed.evidence import statistics as usual
from boxql.embed.evidence.buffer import CAPACITY, COLUMNS, REASONS, Notes, clear, note
from boxql.embed.evidence.constant_rules import from_nearest_peers, from_peers, from_siblings
from boxql.embed.evidence.path_rules import Rules, apply
from boxql.embed.evidence.statistics import Habits, describe
from boxql.embed.evidence.walks import END, Paths
from boxql.embed.graph import Floats, Graph, Ids, all_edges, compiled, edge_range, spread

# How many candidates the evidence adds to those that the boxes propose.
PROPOSED = 40
OF_CANDIDATE = COLUMNS + usual.FEATURES
OF_QUESTION = COLUMNS + usual.FEATURES + 2


class Evidence(threading.local):
    """Each thread has its own scratch pads."""

    def __init__(self, graph: Graph, rules: Rules, habits: Habits) -> None:
        self.graph, self.rules, self.habits = graph, rules, habits
        self._pads = Paths.blank(), Notes.blank(graph)

    def gather(self, sources: Ids, relations: Ids, candidates: Ids) -> tuple[Ids, Floats, Floats]:
        """The candidates [questions, n] after PROPOSED more, padded with -1; their features; and the questions'."""
        count = len(sources)
        candidates = np.concatenate([np.full((count, PROPOSED), -1), candidates], 1)
        of_candidate = np.zeros((*candidates.shape, OF_CANDIDATE), np.float32)
        of_question = np.zeros((count, OF_QUESTION), np.float32)
        asked = np.stack([sources, relations], 1)
        _gather(self.graph, self.rules, self.habits, *self._pads, asked, candidates, of_candidate, of_question)
        return candidates, of_candidate, of_question

    def reasons(self, source: int, relation: int, candidate: int) -> list[tuple[int, float, Ids]]:
        """The strongest reason of each kind: its column, its confidence and its path of edges."""
        paths, notes = self._pads
        _consult(self.graph, self.rules, source, relation, paths, notes)
        row = notes.row_of[candidate]
        reasons = zip(REASONS, notes.values[row, REASONS].tolist(), notes.reasons[row], strict=True)
        return [(column, confidence, path[path >= 0]) for column, confidence, path in reasons if row and confidence]


@compiled
def _consult(
    graph: Graph, rules: Rules, source: int, relation: int, paths: Paths, notes: Notes
) -> tuple[int, float, float]:
    """Takes fresh notes. Returns how many rows are stored answers, and what `from_peers` returns."""
    clear(notes)
    for edge in spread(edge_range(graph, source, relation), CAPACITY // 2):
        note(notes, graph.neighbour[edge])
    stored = notes.entity[0]
    apply(graph, rules, source, relation, paths, notes)
    having, most = from_peers(graph, source, relation, notes)
    from_nearest_peers(graph, source, relation, notes)
    from_siblings(graph, source, relation, notes)
    for edge in spread(all_edges(graph, source), END):
        notes.values[note(notes, graph.neighbour[edge]), columns.LINKED] = 1
    return stored, having, most


@compiled
def _gather(
    graph: Graph,
    rules: Rules,
    habits: Habits,
    paths: Paths,
    notes: Notes,
    asked: Ids,
    candidates: Ids,
    of_candidate: Floats,
    of_question: Floats,
) -> None:
    for question in range(len(asked)):
        source, relation, summary = asked[question, 0], asked[question, 1], of_question[question]
        stored, summary[-2], summary[-1] = _consult(graph, rules, source, relation, paths, notes)
        describe(graph, habits, source, relation, summary[COLUMNS:])
        chosen, strengths = candidates[question], notes.sums
        for row in range(stored + 1, notes.entity[0] + 1):
            values = notes.values[row]
            if notes.entity[row] != source:
                for column in range(COLUMNS):
                    summary[column] = max(summary[column], values[column])
                _propose(chosen, strengths, notes.entity[row], _strength(values))
        for place in range(len(chosen)):
            entity, features = chosen[place], of_candidate[question, place]
            if entity >= 0:
                strengths[entity] = 0
                describe(graph, habits, entity, relation ^ 1, features[COLUMNS:])
                for column in range(COLUMNS if notes.row_of[entity] else 0):
                    features[column] = notes.values[notes.row_of[entity], column]


@compiled
def _strength(values: Floats) -> float:
    rules = values[columns.RULE] + values[columns.SECOND_RULE] / 2 + values[columns.ALL_WALKS]
    strength: float = 2 * rules + values[columns.BEST_LOCAL] + (values[columns.PEERS] + values[columns.SIBLINGS]) / 2
    return strength


@compiled
def _propose(chosen: Ids, strengths: Floats, entity: int, strength: float) -> None:
    """Keeps the first PROPOSED places sorted by falling strength."""
    place = PROPOSED - 1
    if strength > (strengths[chosen[place]] if chosen[place] >= 0 else 0):
        if chosen[place] >= 0:
            strengths[chosen[place]] = 0
        while place and (chosen[place - 1] < 0 or strengths[chosen[place - 1]] < strength):
            chosen[place] = chosen[place - 1]
            place -= 1
        chosen[place], strengths[entity] = entity, strength
