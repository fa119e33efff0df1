"""The box paper's table, on aifb and mutag, and the questions that it leaves open.

python -m benchmarks.papers.boxes ../shared/data
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from benchmarks.papers.box_protocol import Protocol, mean
from benchmarks.papers.runs import Result, Runs, spent
from benchmarks.papers.splits import Split
from benchmarks.tables import print_table
from boxql.embed.baselines.boxes import GAMMAS, RATE, THINNEST, PaperBoxes, Settings
from boxql.embed.baselines.catalog import untrained
from boxql.embed.baselines.published import BATCH
from boxql.embed.graph import Graph, Ids
from boxql.embed.method import READOUTS, SCORES, Method
from boxql.embed.queries import ONE_HOP, SHAPES, Examples, sampled_batches

# CPU seconds of training.
PUBLISHED, BOX, EXPERIMENT = 30, 80, 15
QUERIES_PER_SHAPE = {"aifb": 500, "mutag": 300}
METHODS = [
    *(Method("box-paper", readout, score) for score, readout in product(SCORES, READOUTS)),
    Method("gqe"),
    Method("mpqe"),
]
PAPER = Method("box-paper")
TRIED_GAMMAS = {"volume": (30, 60, 90, 120), "pseudo-volume": (-10, 10, 30)}


def table(runs: Runs, graph: str) -> None:
    protocol = Protocol(read(runs, graph), QUERIES_PER_SHAPE[graph])
    found = {
        str(method): runs.result(
            f"{graph} {method}", PUBLISHED, partial(protocol.published, partial(untrained, method))
        )
        for method in METHODS
    }
    if box := runs.result(f"{graph} box", BOX, protocol.box):
        found |= {"box, boxes alone": box | box["alone"], "box": box}
    results = {name: result for name, result in found.items() if result}
    print_table(
        f"{graph}: how often an answer beats a non-answer of its type, in %",
        ["Model", *SHAPES, "Mean", "MRR", "CPU s"],
        (
            [name, *percents(result, "wins"), f"{mean(result, 'mrr'):.3f}", spent(result)]
            for name, result in results.items()
        ),
    )
    boxes = {name: results[name] for name in (str(PAPER), "box") if name in results}
    print_table(
        f"{graph}: intersection, in %",
        ["Model", "Figure", *SHAPES, "Mean"],
        (
            [name, figure.replace("_", " "), *percents(result, figure)]
            for (name, result), figure in product(boxes.items(), ("recall", "precision", "share_of_entities"))
        ),
    )
    print_table(
        f"{graph}: Spearman's correlation of a query box's volume with its number of answers; and nearest centres",
        ["Model", *SHAPES, "Nearest has the same type, %", "By chance, %"],
        (
            [name, *(f"{shape['growth']:.2f}" for shape in result["shapes"].values())]
            + [f"{100 * share:.0f}" for share in result["clustering"].values()]
            for name, result in boxes.items()
        ),
    )


def experiments(runs: Runs) -> None:
    """On validation facts, since settings are chosen by them."""
    protocol = Protocol(read(runs, "aifb").with_a_tenth_hidden(seed=2), QUERIES_PER_SHAPE["aifb"])
    usual = Settings(gamma=GAMMAS[PAPER.score])

    def run(settings: Settings, method: Method = PAPER) -> partial[Result]:
        return partial(protocol.published, partial(PaperBoxes.of, method=method, settings=settings))

    trials = {
        f"{score}, gamma {gamma}": run(Settings(gamma=gamma), replace(PAPER, score=score))
        for score, gammas in TRIED_GAMMAS.items()
        for gamma in gammas
    }
    trials |= {
        "every rate 0.01, as in the paper": run(replace(usual, centre_rate=RATE, matrix_rate=RATE)),
        "a tenth of the starting ranges, gamma 4": run(Settings(centres=1, offsets=0.3, gamma=4, centre_rate=0.02)),
        "entities as points, gamma 30": partial(protocol.published, points),
        "trained on 1p alone": partial(run(usual), batches=one_chains),
        **{f"sum, layers {n}": run(replace(usual, layers=n), replace(PAPER, readout="sum")) for n in (1, 2, 3)},
    }
    found = {name: runs.result(f"validation {name}", EXPERIMENT, trial) for name, trial in trials.items()}
    print_table(
        "aifb, validation facts: box-paper with tm and volume, but for what the row says",
        ["Change", "1p", "Other shapes", "Mean", "MRR", "Typical rank after 250, 500, ... steps"],
        (
            [
                name,
                f"{100 * (single := result['shapes']['1p']['wins']):.1f}",
                f"{100 * (len(SHAPES) * mean(result, 'wins') - single) / (len(SHAPES) - 1):.1f}",
                f"{100 * mean(result, 'wins'):.1f}",
                f"{mean(result, 'mrr'):.3f}",
                ", ".join(f"{rank:.0f}" for rank in result["history"].values()),
            ]
            for name, result in found.items()
            if result
        ),
    )


def points(graph: Graph, types: Ids) -> PaperBoxes:
    """With no volume, the score is the distance alone. It starts at about 30, so that is its gamma."""
    model = PaperBoxes.of(graph, types, PAPER, Settings(gamma=30))
    model.log_offsets.weight.requires_grad_(False).fill_(np.log(THINNEST))
    return model


def one_chains(graph: Graph, rng: np.random.Generator) -> Iterator[Examples]:
    return sampled_batches(graph, [ONE_HOP], BATCH, rng)


def read(runs: Runs, graph: str) -> Split:
    return Split.of_rdf(runs.data / graph / f"{graph}_stripped.nt.gz")


def percents(result: Result, figure: str) -> list[str]:
    """By shape, and then their mean."""
    shares = [shape[figure] for shape in result["shapes"].values()]
    shares.append(None if None in shares else np.mean(shares))
    return ["none" if share is None else f"{100 * share:.1f}" for share in shares]


def main() -> None:
    runs = Runs.from_arguments(__doc__)
    for graph in QUERIES_PER_SHAPE:
        table(runs, graph)
    experiments(runs)


if __name__ == "__main__":
    main()
