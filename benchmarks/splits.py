"""Every split of a public graph that is judged, and what is asked of it."""

from typing import NamedTuple


class Split(NamedTuple):
    graph: str  # a folder of the public data, or "hpo"
    options: str  # of the judge's prepare.py
    suites: tuple[str, ...]  # each with options of its score.py. "evaluate" and "classes" are asked by quality.py
    classes: str = ""  # "iris" or "literals": nothing is hidden, and the graph's training classes are added so
    seeds: int = 1


SUGGEST = "suggest --unlinked"
SPLITS = {
    "codex-s": Split("codex-s", "", ("links", "natural", "phrasing")),
    "aifb": Split("aifb", "", ("links", "natural")),
    "mutag": Split("mutag", "", ("natural",)),
    "codex-s-text": Split("codex-s", "--text", ("links",)),
    "codex-s-owl": Split("codex-s", "--owl", ("links",)),
    "unesco-pairs": Split("unesco-thesaurus", "--pairs", ("links", "phrasing", SUGGEST, "evaluate")),
    "museum-pairs": Split("museum", "--pairs", (SUGGEST,)),
    "nomisma-pairs": Split("nomisma", "--pairs", (SUGGEST,)),
    "unesco-pairs-0.01": Split("unesco-thesaurus", "--pairs --share 0.01", (SUGGEST,)),
    "museum-pairs-0.01": Split("museum", "--pairs --share 0.01", (SUGGEST,)),
    "nomisma-pairs-0.01": Split("nomisma", "--pairs --share 0.01", (SUGGEST,)),
    "unesco-new": Split("unesco-thesaurus", "--new 0.1", ("new",)),
    "unesco-noise": Split("unesco-thesaurus", "--noise 0.05", ("audit",)),
    "codex-s-noise": Split("codex-s", "--noise 0.05", ("audit",)),
    **{
        f"{graph}-classes-{kind}": Split(graph, "", ("classes",), kind, seeds=3)
        for graph in ("aifb", "mutag")
        for kind in ("iris", "literals")
    },
    "fb15k-237": Split("fb15k-237", "", ("links", "links --unlinked", "shapes", "natural", "phrasing")),
    "wn18rr": Split("wn18rr", "", ("links",)),
    "nell995": Split("nell995", "--per-shape 300", ("shapes", "negation", "shapes --top 10", "negation --top 10")),
    "wn18rr-text": Split("wn18rr", "--text", ("links",)),
    "wn18rr-new": Split("wn18rr", "--text --new 0.1", ("new",)),
    "fb15k-237-new": Split("fb15k-237", "--text --new 0.1", ("new",)),
    "hpo": Split("hpo", "", ("new", "links")),
    "fb15k-237-noise": Split("fb15k-237", "--noise 0.05", ("audit",)),
    "codex-m": Split("codex-m", "", ("links",)),
    "oewn": Split("oewn", "", ("links",)),
}
"""The quick ones come first."""
