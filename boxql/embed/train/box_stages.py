"""The stages that train the boxes."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch

from boxql.embed.boxes.from_text import TextBoxes
from boxql.embed.boxes.growth import grown
from boxql.embed.boxes.index import BoxIndex
from boxql.embed.boxes.intersection import size_query_boxes
from boxql.embed.boxes.model import BoxModel
from boxql.embed.budget import Stage
from boxql.embed.graph import Graph, Ids, directed
from boxql.embed.learned import Learned
from boxql.embed.queries import DEEP, Examples, epoch_size, one_hop_batches, sampled_batches
from boxql.embed.ranks import fact_questions, ranks
from boxql.embed.splicing import less_facts
from boxql.embed.text import Text
from boxql.embed.train.loop import Trainer
from boxql.embed.train.run import Run, Start

BATCH = 512
# For each step at the full rate, settling takes this many, and each later stage that many.
SETTLING, LATER = 2.0, 1.0
# After changes, the boxes start at this share of the rate.
AGAIN = 0.3
# Held-out facts go in at this share of the rate. Facts that come after training get extra batches, this much larger
# than their share.
FOLD_IN, FRESH = 0.5, 12
# A check of progress scores every entity, and so asks as many questions as make this many scores, or the fewest.
CHECKED_SCORES, FEWEST_CHECKED = 2e7, 300


def train_boxes(run: Run, stage: Stage) -> None:
    """On the visible facts, until they stop improving, and then with a falling rate. All processes share this."""
    visible, processes, origin = run.holdout.visible, run.options.processes, run.origin
    taught = run.without_accepted(visible)  # The ranker learns from those, so the probe must not know them.
    torch.manual_seed(run.options.seed)
    if isinstance(origin, Start):
        model, steps = grown(origin.probe, taught).to(run.options.device), origin.learned.steps
        batches = _mixed(taught, origin.fresh[taught.has(origin.fresh)], run.rng)
        Trainer(model).settle(batches, stage, run.effort * LATER * steps, AGAIN)
    else:
        model = origin(visible).to(run.options.device)
        torch.manual_seed(int(run.rng.integers(2**63)))
        questions = max(CHECKED_SCORES / visible.entities, FEWEST_CHECKED)
        checked = fact_questions(directed(run.held[0][: int(questions / 2)]))
        trainer, (rising, settling) = Trainer(model, processes), stage.halves()
        steps = trainer.improve(
            one_hop_batches(taught, BATCH, run.rng),
            rising,
            lambda: float(np.mean(1 / ranks(model.scorer(), checked, run.holdout.full))),
            max(epoch_size(visible) // (BATCH * processes.size), model.patience),
        )
        trainer.settle(_mixed(taught, None, run.rng), settling, SETTLING * steps)
        processes.disband()
    run.probe, run.steps = model.cpu(), steps if run.start else steps * processes.size


def size_boxes(run: Run, stage: Stage) -> None:
    deep = (run.holdout.queries(shape, 2000, run.rng) for shape in DEEP)
    size_query_boxes(run.probe, [fact_questions(directed(run.held[1][:5000])), *deep])


def fold_in(run: Run, stage: Stage) -> None:
    """Teaches the boxes the held-out facts, so that the serving model knows them all."""
    full, start = run.holdout.full, run.start
    run.keep_probe(run.probe)
    others = {name: part for name, part in vars(run.learned).items() if name not in ("boxes", "index", "text_boxes")}
    del run.learned  # which frees the probe's index
    final = grown(start.learned.boxes, full) if start else run.probe.adapt(full)
    final.reach.copy_(run.probe.reach)
    believed = less_facts(full, run.doubted)
    batches, rate = _mixed(believed, start.fresh if start else None, run.rng), AGAIN if start else FOLD_IN
    Trainer(final.to(run.options.device)).settle(batches, stage, run.effort * LATER * run.steps, rate)
    del batches, believed
    text_boxes = place_unlinked(final.cpu(), full, run.text)
    run.learned = Learned(final, BoxIndex.of(final), text_boxes, **others)


def place_unlinked(model: BoxModel, graph: Graph, text: Text | None) -> TextBoxes | None:
    """Learns how literals map to boxes, and overwrites the boxes of the entities that have no link."""
    if not text:
        return None
    text_boxes = TextBoxes.of(model, text, np.flatnonzero(graph.degrees))
    text_boxes.place(model, text, np.flatnonzero(graph.degrees == 0))
    return text_boxes


def _mixed(graph: Graph, fresh: Ids | None, rng: np.random.Generator) -> Iterator[Examples]:
    """Batches of single facts and of larger queries in turn, with extra ones of facts that the model has not seen."""
    links, deep = one_hop_batches(graph, BATCH, rng), sampled_batches(graph, DEEP, BATCH, rng)
    streams = [links, links, links, deep]
    if fresh is not None and len(fresh):
        size = int(np.clip(FRESH * BATCH * 2 * len(fresh) / len(graph.neighbour), 16, BATCH))
        streams.append(one_hop_batches(Graph.of(fresh, graph.entities, graph.relations // 2), size, rng))
    return chain.from_iterable(zip(*streams, strict=True))
