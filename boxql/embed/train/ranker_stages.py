"""The stages that learn how far to trust each source of evidence."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import call

import numpy as np
import torch

from boxql.embed.boxes.growth import inherit
from boxql.embed.boxes.index import BoxIndex
from boxql.embed.budget import Stage
from boxql.embed.columns import stacked, taken
from boxql.embed.evidence import classifiers, rule_mining
from boxql.embed.evidence.classifiers import Classifiers
from boxql.embed.evidence.path_network import PathNetwork
from boxql.embed.evidence.sources import REMEMBERING, available, feature_names
from boxql.embed.graph import Ids, among
from boxql.embed.learned import Learned
from boxql.embed.predict import blend
from boxql.embed.predict.auditor import Auditor
from boxql.embed.predict.beam_search import BeamSearch
from boxql.embed.predict.link_predictor import LinkPredictor
from boxql.embed.predict.ranker import Ranker
from boxql.embed.queries import DEEP
from boxql.embed.ranks import ranks
from boxql.embed.statistics import Statistics
from boxql.embed.train import blend_data, ranker_data, ranker_loss
from boxql.embed.train.box_stages import place_unlinked
from boxql.embed.train.loop import fit_network
from boxql.embed.train.ranker_data import Sampler, Shortlists
from boxql.embed.train.run import Run
from boxql.embed.train.split import FEWEST, choose_entities, without
from boxql.embed.train.verdict_loss import verdict_loss
from boxql.memory import return_freed_memory

# Open questions for each held-out fact, and the most.
OPEN_PER_HELD, MOST_OPEN = 4, 24_000
# The entities that lose all their links, to stand for new ones: their share, and the most links that they may have.
NEW_SHARE, NEW_LINKS = 0.1, 6000
# However short the time is, each kind of question gets about this many batches.
FEWEST_JOBS = 4
EPOCHS, FEWEST_STEPS, BATCH, RATE = 8, 240, 192, 6e-3
# Batches of larger queries, for a graph of 100,000 facts or more; and how the blend learns from them.
QUERY_BATCHES, BLEND_STEPS, BLEND_BATCH = 200, 400, 2048


def mine_rules(run: Run, stage: Stage) -> None:
    """On the visible facts, so that no held-out fact has spoken for the rules that are to find it.

    It also makes `run.learned`, with networks that are untrained or inherited. The later stages train them in place.
    """
    graph, start = run.holdout.full, run.start
    statistics = Statistics.of(graph)
    rules = rule_mining.mine(run.holdout.visible, statistics.usual, stage, run.rng)
    names, predicates = feature_names(*available(run.text)), graph.relations // 2
    audited = [name for name in names if name.partition(".")[0] not in REMEMBERING]
    ranker, auditor = Ranker(predicates, len(names)), Auditor(predicates, len(audited))
    networks = PathNetwork(graph.relations), ranker, auditor, blend.untrained()
    if old := start and start.learned:
        for new, trained in zip(networks, (old.path_network, old.ranker, old.auditor, old.blend), strict=True):
            inherit(new, trained)
    ranker.log_missing[:] = torch.tensor(run.options.missing_odds).log()
    text_boxes = place_unlinked(run.probe, run.without_accepted(graph), run.text)
    index = BoxIndex.of(run.probe)
    run.learned = Learned(run.probe, index, text_boxes, rules, Classifiers.blank(0), statistics, *networks, run.steps)


def fit_classifiers(run: Run, stage: Stage) -> None:
    """On all facts, since each judges an entity as if it had not seen its value."""
    fitted = classifiers.fit(run.holdout.full, run.learned.statistics, stage, run.rng)
    run.learned = replace(run.learned, classifiers=fitted)


def gather_shortlists(run: Run, stage: Stage) -> None:
    """If time runs out, a like share of each kind of question is done, so their weights still agree.

    A small effort asks as many as a full one. With fewer, the ranker would forget which gaps are meant.
    """
    holdout, rng = run.holdout, run.rng
    described = run.text.described if run.text else np.zeros(holdout.full.entities, bool)
    new, drawn = choose_entities(holdout.full.degrees, described, NEW_SHARE, NEW_LINKS, rng), run.held[1]
    asked = len(drawn) + min(OPEN_PER_HELD * len(drawn), MOST_OPEN)
    first, second = stage.halves(asked / (asked + 1.5 * holdout.full.degrees[new].sum() + 1))
    lists, done = _shortlists_of_known_entities(run, first)
    if len(new):
        return_freed_memory()
        with _unlinked(run, new) as links:
            questions = ranker_data.questions_of_new_entities(links, new, holdout.full, rng)
            jobs = Sampler(links, holdout.full, holdout.full.linked).jobs(questions, rng)
            jobs = jobs[: max(round(done * len(jobs)), FEWEST_JOBS)]
            lists += second.map(call, jobs, least=len(jobs))
    run.shortlists = stacked([lists[place] for place in rng.permutation(len(lists))], torch.cat)
    run.held_share = holdout.rate * len(drawn) / len(holdout.held_facts)


def _shortlists_of_known_entities(run: Run, stage: Stage) -> tuple[list[Shortlists], float]:
    """And the share of the questions that there was time for."""
    holdout, rng, drawn = run.holdout, run.rng, run.held[1]
    links = run.learned.search(holdout.full, run.text, run.rulings(holdout.full)).links
    # The ranker has no say in what a ruling settles, and so learns only from the rest, unless that is too little.
    settled = ~np.isnan(replace(links, rulings=run.visible_rulings).ruled(drawn)) | among(drawn, run.doubted)
    facts = drawn if np.sum(~settled) < FEWEST else drawn[~settled]
    sampler = Sampler(links, holdout.full, holdout.full.linked)
    held = sampler.jobs(ranker_data.held_out_questions(links, facts, holdout.visible), rng)
    open_ = sampler.jobs(ranker_data.sample_open_questions(links, min(OPEN_PER_HELD * len(facts), MOST_OPEN), rng), rng)
    turns = {job: number / len(jobs) for jobs in (held, open_) for number, job in enumerate(jobs)}
    lists = stage.map(call, sorted(turns, key=turns.__getitem__), least=2 * FEWEST_JOBS)
    return lists, len(lists) / len(turns)


@contextmanager
def _unlinked(run: Run, new: Ids) -> Iterator[LinkPredictor]:
    """It knows these entities by their literals alone. The boxes are too large to copy, and are put back afterwards."""
    graph, boxes, index = without(run.holdout.full, new), run.probe, run.learned.index
    moved = np.flatnonzero(~graph.linked)
    tables = [table.weight.detach() for table in (boxes.centres, boxes.log_offsets, boxes.biases)]
    before = [table[moved] for table in tables]
    place_unlinked(boxes, graph, run.text)
    index.renew(boxes, moved)
    statistics = Statistics.of(graph)._replace(usual=run.learned.statistics.usual)
    yield replace(run.learned, statistics=statistics).search(graph, run.text).links
    for table, rows in zip(tables, before, strict=True):
        table[moved] = rows
    index.renew(boxes, moved)


def fit_ranker(run: Run, stage: Stage) -> None:
    ranker, lists, of_verdicts = run.learned.ranker, run.shortlists, verdict_loss(run)
    if not run.start:
        ranker.standardize(lists.features[:2048][lists.weight[:2048] > 0])

    def loss(rows: torch.Tensor) -> torch.Tensor:
        return ranker_loss.loss(ranker, taken(lists, rows), run.held_share) + of_verdicts()

    steps = max(FEWEST_STEPS, EPOCHS * len(lists.weight) / BATCH) * run.effort**0.5
    fit_network(ranker, loss, len(lists.weight), BATCH, stage.steps(steps, FEWEST_STEPS // 2), RATE * run.effort**0.5)
    del run.shortlists


def fit_blend(run: Run, stage: Stage) -> None:
    (gathering, fitting), network = stage.halves(0.8), run.learned.blend
    search, shown = visible_search(run, run.learned)
    count = run.effort * QUERY_BATCHES * min(1, (len(search.links.graph.neighbour) / 200_000) ** 0.5) + len(DEEP)
    done = gathering.map(call, blend_data.jobs(search, run.holdout.full, int(count), run.rng), least=len(DEEP))
    if not done or not len((rows := stacked(done, torch.cat)).true):
        return
    if not run.start:
        network.standardize(rows.features)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return blend_data.loss(network, taken(rows, batch), shown)

    steps = min(BLEND_STEPS, EPOCHS * len(rows.true) / BLEND_BATCH)
    fit_network(network, loss, len(rows.true), BLEND_BATCH, fitting.steps(steps), RATE * run.effort**0.5)


def validate(run: Run, stage: Stage) -> None:
    run.reciprocal_ranks = 1 / ranks(visible_search(run, run.learned)[0].scorer, run.validation, run.holdout.full)


def visible_search(run: Run, learned: Learned) -> tuple[BeamSearch, float]:
    """On the graph without the held-out facts, which lacks that much more. And their share of all that it lacks."""
    graph, ranker = run.holdout.visible, copy.deepcopy(learned.ranker)
    held, missing = run.holdout.rate, run.missing_odds
    ranker.log_missing = ((ranker.log_missing.exp() + held) / (1 - held)).log()
    statistics = Statistics.of(graph)._replace(usual=learned.statistics.usual)
    search = replace(learned, ranker=ranker, statistics=statistics).search(graph, run.text, run.visible_rulings)
    return search, held / (held + missing)
