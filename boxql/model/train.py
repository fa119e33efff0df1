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

import numpy as np
import torch

from boxql.embed.baselines.serving import untrained_boxes
from boxql.embed.budget import Clock
from boxql.embed.graph import Flags, Ids, among, distinct
from boxql.embed.train.distributed import Team
from boxql.embed.train.pipeline import Options, Origin, Start, is_worse, learn, train_boxes
from boxql.embed.train.split import Holdout, choose_like_missing
from boxql.errors import InvalidInput, NoModel
from boxql.model.card import ModelCard, current_model, publish
from boxql.model.files import Saved, read_probe
from boxql.model.options import Progress, TrainingOptions
from boxql.model.vocabulary import Vocabulary
from boxql.store.folder import disk_errors
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE

# Without --budget, training ends when it stops improving, or else after this long: seconds, and more for each link.
SECONDS, SECONDS_PER_LINK = 400, 1 / 2000
# If more than this share of the links has changed, starting afresh is better than going on.
AFRESH = 0.3
# The share of a full training's work that a small change gets, and that the largest gets.
EFFORT = (0.05, 0.4)


@dataclass(frozen=True)
class Material:
    vocabulary: Vocabulary
    links: Ids
    facts: Ids
    held: Flags
    retracted: Ids
    start: Start | None = None
    unchanged: bool = False  # since the current model was trained

    def holdout(self, team: Team) -> Holdout:
        if len(set(team.gather(zlib.crc32(np.c_[self.facts, self.held].tobytes())))) > 1:
            raise InvalidInput("The processes differ in graph or options. Give each a `boxql backup` of one folder.")
        return Holdout.of(self.facts, self.held, len(self.vocabulary.entities), len(self.vocabulary.predicates))

    def origin(self, options: TrainingOptions) -> Origin:
        return self.start or partial(untrained_boxes, options.method, self.vocabulary.predicates.ids.get(TYPE))


def train(
    folder: Path,
    snapshot: Snapshot,
    options: TrainingOptions,
    *,
    resume: bool = False,
    progress: Callable[[Progress], None] = lambda progress: None,
    team: Team | None = None,
) -> ModelCard:
    """With `resume`, the current model stays if the new one is clearly worse on held-out facts."""
    began, how = time.monotonic(), _how(options, team or Team())
    progress(Progress("reading the graph", 0))
    card, material = current_model(folder), None
    if resume and card:
        with suppress(NoModel):
            material = _changed(card, snapshot, options)
    if card and material and material.unchanged and card.follows(options):
        card = replace(card, store_version=snapshot.version)
        with disk_errors(folder):
            card.save()
        return card
    material = material or _whole(snapshot, options)
    vocabulary, holdout = material.vocabulary, material.holdout(how.team)
    budget = options.budget or SECONDS + SECONDS_PER_LINK * len(material.facts)
    clock = Clock(began + budget, lambda stage, done: progress(Progress(stage, done)))
    outcome = learn(holdout, clock, how, material.origin(options))
    if card and material.start and is_worse(outcome, material.start, holdout, how):
        return card
    progress(Progress("saving", 0.99))
    with torch.no_grad():
        factors = outcome.learned.boxes.factors()
    saved = Saved(vocabulary, outcome.learned, factors, material.links, holdout.full, material.retracted)
    write = partial(saved.write, probe=outcome.probe, held=holdout.held_facts)
    return publish(folder, write, snapshot.version, outcome.quality, options)


def assist(snapshot: Snapshot, options: TrainingOptions, team: Team) -> None:
    """Helps the team's first process to train the boxes. That one keeps the time, and does all the rest."""
    material, how = _whole(snapshot, options), _how(options, team)
    train_boxes(material.holdout(team), Clock(math.inf, lambda stage, done: None), how, material.origin(options))


def device(name: str) -> torch.device:
    """Under torchrun, each process of a machine takes its own GPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    chosen = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if name == "cuda" else name)
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise InvalidInput(f"--device {name}: torch finds no such GPU here. Use --device cpu.")
    return chosen


def _how(options: TrainingOptions, team: Team) -> Options:
    return Options(options.seed, device(options.device), options.missing_rate, team)


def _whole(snapshot: Snapshot, options: TrainingOptions) -> Material:
    vocabulary = Vocabulary()
    links = vocabulary.links(snapshot.store, options.excluded)
    facts = distinct(links[:, :3])
    chosen = choose_like_missing(facts, options.missing_rate, np.random.default_rng(options.seed))
    return Material(vocabulary, links, facts, chosen, facts[:0])


def _changed(card: ModelCard, snapshot: Snapshot, options: TrainingOptions) -> Material | None:
    """None if the model is no use to go on from. Facts that were held out stay so, and new ones join them by lot."""
    saved, (probe, held) = Saved.read(card.path), read_probe(card.path)
    links = saved.vocabulary.links(snapshot.store, options.excluded)
    facts, before = distinct(links[:, :3]), distinct(saved.links[:, :3])
    fresh = ~among(facts, np.concatenate([before, saved.retracted]))
    changed = (fresh.sum() + (~among(before, facts)).sum()) / len(before)
    if changed > AFRESH or options.learning != card.options.learning:
        return None
    deleted = (change.quad for change in snapshot.changes_since(card.store_version) or () if not change.added)
    gone = distinct(np.concatenate([before, saved.retracted, saved.vocabulary.links(deleted, options.excluded)[:, :3]]))
    lots = np.random.default_rng([options.seed, len(facts)])
    chosen = among(facts, held) | fresh & choose_like_missing(facts, options.missing_rate, lots)
    effort = float(np.interp(changed, (0, AFRESH), EFFORT))
    retracted, start = gone[~among(gone, facts)], Start(saved.learned, probe, facts[fresh], effort)
    unchanged = np.array_equal(distinct(links), distinct(saved.links)) and np.array_equal(retracted, saved.retracted)
    return Material(saved.vocabulary, links, facts, chosen, retracted, start, unchanged)
