"""PAGE's table, on fb15k and nell186, and what false facts do on codex-s.

python -m benchmarks.papers.page ../shared/data
"""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.papers.page_protocol import Protocol
from benchmarks.papers.runs import Result, Runs, spent
from benchmarks.papers.splits import Split
from benchmarks.tables import print_table
from boxql.embed.graph import among, distinct

# CPU seconds of training: for each of PAGE's models, and for box.
BUDGETS = {"fb15k": (45, 240), "nell186": (15, 60), "codex-s": (15, 45)}
PATTERNS, FACTS = 300, 1000
MODELS = {
    "TransE": ("page-transe", False),
    "PAGE-TransE": ("page-transe", True),
    "SE": ("page-se", False),
    "PAGE-SE": ("page-se", True),
}
FALSE_SHARES = (0, 0.05, 0.2)


def table(runs: Runs, graph: str) -> None:
    protocol = Protocol(Split.of_tsv(runs.data / graph), PATTERNS, FACTS)
    results = run(runs, graph, graph, protocol, list(MODELS))
    if box := results.pop("box", None):
        results |= {"box, boxes alone": box | box["alone"], "box": box}
    for task, cuts in (("patterns", (100, 1000)), ("facts", (10, 100))):
        hits = f"Hits@{cuts[0]} / {cuts[1]}"
        print_table(
            f"{graph}, {task}",
            ["Model", "Raw mean rank", f"Raw {hits}", "Filtered mean rank", f"Filtered {hits}", "CPU s"],
            (
                [name, *figures(result[task]["raw"], cuts), *figures(result[task]["filtered"], cuts), spent(result)]
                for name, result in results.items()
            ),
        )
    print_table(
        f"{graph}, the patterns whose vertex stored facts do not give",
        ["Model", "Patterns", "Filtered mean rank", "Filtered Hits@10 / 100"],
        (
            [name, len(ranks), *figures(ranks, (10, 100))]
            for name, result in results.items()
            for ranks in [unstored(result["patterns"])]
        ),
    )


def false_facts(runs: Runs) -> None:
    split, rows = Split.of_tsv(runs.data / "codex-s"), []
    for share in FALSE_SHARES:
        protocol = Protocol(split, PATTERNS, FACTS, learned=falsified(split, share))
        for name, result in run(runs, "codex-s", f"codex-s false {share}", protocol, ["PAGE-TransE"]).items():
            tasks = (np.array(result[task]["filtered"]) for task in ("facts", "patterns"))
            cells = (cell for ranks in tasks for cell in (f"{np.mean(1 / ranks):.3f}", hit_rate(ranks, 10)))
            rows.append([name, f"{share:.0%}", *cells, spent(result)])
    columns = ["Model", "False", "Facts: MRR", "Hits@10", "Patterns: MRR", "Hits@10", "CPU s"]
    print_table("codex-s with false facts, filtered ranks", columns, sorted(rows, key=lambda row: row[0]))


def falsified(split: Split, share: float) -> Split:
    """Adds false facts until they are this share. Each is a stored fact with one end from another of its predicate."""
    rng, facts = np.random.default_rng(0), split.stored[np.argsort(split.stored[:, 1], kind="stable")]
    false, ends = facts[rng.integers(len(facts), size=len(facts))], rng.choice([0, 2], len(facts))
    donors = rng.integers(*(np.searchsorted(facts[:, 1], false[:, 1] + past) for past in (0, 1)))
    false[np.arange(len(false)), ends] = facts[donors, ends]
    false = rng.permutation(distinct(false[~among(false, split.true) & (false[:, 0] != false[:, 2])]))
    count = round(len(facts) * share / (1 - share))
    assert len(false) >= count
    return replace(split, stored=np.concatenate([split.stored, false[:count]]))


def run(runs: Runs, graph: str, label: str, protocol: Protocol, names: list[str]) -> dict[str, Result]:
    """These of PAGE's models, and box."""
    theirs, ours = BUDGETS[graph]
    found = {name: runs.result(f"{label} {name}", theirs, partial(protocol.page, *MODELS[name])) for name in names}
    found["box"] = runs.result(f"{label} box", ours, protocol.box)
    return {name: result for name, result in found.items() if result}


def unstored(patterns: Result) -> list[float]:
    return [rank for rank, stored in zip(patterns["filtered"], patterns["stored"], strict=True) if not stored]


def figures(ranks: list[float], cuts: tuple[int, int]) -> list[str]:
    return [f"{np.mean(ranks):,.0f}", " / ".join(hit_rate(ranks, cut) for cut in cuts)]


def hit_rate(ranks: list[float] | np.ndarray, cut: int) -> str:
    return f"{100 * np.mean(np.array(ranks) <= cut):.1f}"


def main() -> None:
    runs = Runs.from_arguments(__doc__)
    for graph in ("fb15k", "nell186"):
        table(runs, graph)
    false_facts(runs)


if __name__ == "__main__":
    main()
