"""Trains a model on a snapshot, from scratch or from the current model, and publishes it."""

import math
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch

from boxql import limits
from boxql.embed.budget import Budget, Stage
from boxql.embed.graph import Floats, Graph, Ids, among, distinct
from boxql.embed.text import Text
from boxql.embed.train.box_stages import train_boxes
from boxql.embed.train.distributed import Processes
from boxql.embed.train.missing_rate import missing_odds
from boxql.embed.train.pipeline import is_worse, learn
from boxql.embed.train.run import Options, Run, Start
from boxql.embed.train.split import Holdout, choose_like_missing
from boxql.embed.train.twins import Twins
from boxql.errors import InvalidInput, LimitExceeded, NoModel
from boxql.model.card import ModelCard, current_model, publish, unpublished
from boxql.model.contents import Contents, Reader
from boxql.model.encoding import Encoder
from boxql.model.files import Saved, read_probe, write_contents, write_learned, write_probe
from boxql.model.methods import untrained_boxes
from boxql.model.options import Progress, TrainingOptions
from boxql.model.rulings import rulings_of
from boxql.model.text_model import TextModel
from boxql.model.verdicts import in_data, judged_facts, less, rejected_facts
from boxql.model.vocabulary import Vocabulary
from boxql.store.folder import disk_errors
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE
from boxql.store.verdicts import REJECTED

# Without --budget, training ends when it stops improving, or else after this long: seconds, and more for each link.
SECONDS, SECONDS_PER_LINK = 400, 1 / 2000
# If more than this share of the links has changed, starting afresh is better than going on.
AFRESH = 0.3
# The share of a full training's work that a small change gets, and that the largest gets.
EFFORT = (0.05, 0.4)


@dataclass(frozen=True)
class TrainingData:
    vocabulary: Vocabulary
    contents: Contents
    text: Text | None
    graph: Graph
    chosen: Ids  # the facts to hold out
    missing_odds: Floats  # [predicates]
    retracted: Ids
    start: Start | None = None
    unchanged: bool = False  # since the current model was trained
    encoding_seconds: float = 0  # which the budget does not count

    def encoded(self, snapshot: Snapshot, options: TrainingOptions, progress: Callable[[Progress], None]) -> Self:
        """With the meanings of its texts, if there is a text model."""
        if not options.text_model:
            return self

        def report(done: int, texts: int) -> None:
            progress(Progress(f"encoding texts: {done:,} of {texts:,}", 0))

        progress(Progress("loading the text model", 0))
        began, model = time.monotonic(), TextModel(options.text_model, snapshot.folder, str(device(options.device)))
        model.verify()
        encoder = Encoder(model, snapshot, self.vocabulary, options.learns_from)
        text = self.text and encoder.everything(self.text, self.contents.tokens, report)
        return replace(self, text=text, encoding_seconds=time.monotonic() - began)

    def run(self, snapshot: Snapshot, options: TrainingOptions, processes: Processes) -> Run:
        arrays = self.graph.slot_key, self.graph.neighbour, self.chosen
        if len(set(processes.gather(sum(zlib.crc32(array.data) for array in arrays)))) > 1:
            raise InvalidInput("The processes differ in graph or options. Give each a `boxql backup` of one folder.")
        holdout = Holdout.of(self.graph, self.chosen)
        origin = self.start or partial(untrained_boxes, options.method, self.vocabulary.predicates.ids.get(TYPE))
        how = Options(options.seed, device(options.device), self.missing_odds, processes)
        rulings = partial(rulings_of, snapshot, options.learns_from, self.vocabulary)
        return Run(holdout, self.text, how, origin, rulings, judged=judged_facts(snapshot, self.vocabulary))


def train(
    folder: Path,
    snapshot: Snapshot,
    options: TrainingOptions,
    *,
    resume: bool = False,
    progress: Callable[[Progress], None] = lambda progress: None,
    processes: Processes | None = None,
) -> ModelCard:
    """With `resume`, the current model stays if the new one is clearly worse on held-out facts."""
    began = time.monotonic()
    device(options.device)
    progress(Progress("reading the graph", 0))
    card, data = current_model(folder), None
    if resume and card:
        with suppress(NoModel):
            data = _changed(card, snapshot, options)
    if card and data and data.unchanged and card.follows(options):
        card = replace(card, store_version=snapshot.version)
        with disk_errors(folder):
            card.save()
        return card
    data = (data or whole(snapshot, options)).encoded(snapshot, options, progress)
    budget = Budget(
        began + data.encoding_seconds + seconds(options, data.graph),
        lambda stage, done: progress(Progress(stage, done)),
    )
    run = data.run(snapshot, options, processes or Processes())
    with unpublished(folder) as path:
        write_contents(path, data.vocabulary, data.contents, data.retracted)
        del data
        run.keep_probe = partial(write_probe, path, run.holdout.held_facts)
        learn(run, budget)
        if card and run.start and is_worse(run, run.start):
            return card
        progress(Progress("saving", 0.99))
        write_learned(path, options.model, run.learned, run.holdout.full, run.text)
        return publish(ModelCard(path, snapshot.version, run.quality, options))


def assist(snapshot: Snapshot, options: TrainingOptions, processes: Processes) -> None:
    """Helps the first process to train the boxes. That one keeps the time, and does all the rest."""
    train_boxes(whole(snapshot, options).run(snapshot, options, processes), Stage(math.inf))


def seconds(options: TrainingOptions, graph: Graph) -> float:
    return options.budget or SECONDS + SECONDS_PER_LINK * int(graph.counts.sum())


def device(name: str) -> torch.device:
    """Under torchrun, each process of a machine takes its own GPU."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    number, found = int(name.partition(":")[2] or os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if number >= found:
        raise InvalidInput(
            f"--device {name}: torch finds no such GPU here, since this process needs number {number} and there are "
            f"{found}. Use --device cpu, or fewer processes."
        )
    return torch.device("cuda", number)


def whole(snapshot: Snapshot, options: TrainingOptions) -> TrainingData:
    vocabulary = Vocabulary()
    contents = Reader(snapshot, vocabulary, options).everything()
    graph = _believed(contents, snapshot, vocabulary)
    chosen, odds = _lots(graph, options, np.random.default_rng(options.seed))
    return TrainingData(
        vocabulary, contents, contents.text_worth_learning(graph.linked), graph, chosen, odds, chosen[:0]
    )


def _changed(card: ModelCard, snapshot: Snapshot, options: TrainingOptions) -> TrainingData | None:
    """None if the model is no use to go on from. Facts that were held out stay so, and new ones join them by lot."""
    saved, (probe, held) = Saved.read(card.path), read_probe(card.path)
    contents = (reader := Reader(snapshot, saved.vocabulary, options)).everything()
    changes = snapshot.changes_since(card.store_version)
    deleted = reader.links(change.quad for change in changes or () if not change.added)
    graph, before = _believed(contents, snapshot, saved.vocabulary), saved.graph
    text, added = contents.text_worth_learning(graph.linked), _beyond(graph, before)
    fresh, removed = added[~among(added, saved.retracted)], before.counts.sum() + len(added) - graph.counts.sum()
    changed = (len(fresh) + removed) / before.counts.sum()
    if changed > AFRESH or options.learning != card.options.learning or bool(text) != bool(saved.text):
        return None
    once_stored = in_data(np.concatenate([saved.contents.links, deleted]), saved.vocabulary)[:, :3]
    gone = np.concatenate([saved.retracted, once_stored])
    retracted = distinct(gone[~among(gone, in_data(contents.links, saved.vocabulary)[:, :3])])
    lots, odds = _lots(graph, options, np.random.default_rng([options.seed, int(graph.counts.sum())]))
    chosen = distinct(np.concatenate([held[graph.has(held)], lots[among(lots, fresh)]]))
    start = Start(saved.learned, probe, fresh, float(np.interp(changed, (0, AFRESH), EFFORT)))

    rejections = snapshot.store.quads_for_pattern(None, None, None, REJECTED)
    judged = rejections if changes is None else (change.quad for change in changes)
    unchanged = (
        not changed
        and all(quad.graph_name != REJECTED for quad in judged)
        and np.array_equal(contents.links, saved.contents.links)
        and np.array_equal(retracted, saved.retracted)
        and (not text or np.array_equal(contents.tokens, saved.contents.tokens))
    )
    return TrainingData(saved.vocabulary, contents, text, graph, chosen, odds, retracted, start, unchanged)


def _lots(graph: Graph, options: TrainingOptions, rng: np.random.Generator) -> tuple[Ids, Floats]:
    """The facts to hold out, and how many of each predicate are missing for each stored one."""
    if not len(facts := graph.facts()):
        return facts, np.zeros(0)
    twins, rate = Twins.of(facts, len(graph.counts)), options.stated_rate
    odds = np.full(len(graph.counts), rate / (1 - rate)) if rate else missing_odds(graph, twins, rng)
    return facts[choose_like_missing(facts, twins, rate or float(np.median(odds)), rng)], odds


def _believed(contents: Contents, snapshot: Snapshot, vocabulary: Vocabulary) -> Graph:
    entities, predicates = len(vocabulary.entities), len(vocabulary.predicates)
    # To be sorted, each edge becomes one number of 63 bits.
    if max(map(len, contents)) > limits.LEARNED_ROWS or 2 * predicates * entities**2 >= 2**63:
        raise LimitExceeded(
            f"The graph is too large for one model: it has {len(contents.links):,} links of {predicates:,} predicates "
            f"among {entities:,} entities, and {len(contents.tokens):,} tokens of text. Leave out some named graphs "
            "with --exclude-graph."
        )
    return Graph.of(less(contents.links[:, :3], rejected_facts(snapshot, vocabulary)), entities, predicates)


def _beyond(graph: Graph, before: Graph) -> Ids:
    """The facts that an earlier graph lacks. It may have fewer terms."""
    facts = graph.facts()
    known = (facts[:, ::2].max(1) < before.entities) & (facts[:, 1] < len(before.counts))
    known[known] = before.has(facts[known])
    return facts.compress(~known, 0)
