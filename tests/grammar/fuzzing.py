"""Damages valid requests word by word. Set BOXQL_TEST_CASES for a longer run than the suite's."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

CASES = int(os.environ.get("BOXQL_TEST_CASES", 100))
fuzz = settings(
    max_examples=CASES, derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck]
)

# Neither SERVICE nor LOAD is among them: only a test that controls every address in its text may add those.
WORDS = r"""
    { } ( ) [ ] . ; , | / ^ * + ? ! < > = && << >> <<( )>> {| |} ~ # ' " \ \u0041 é ?a $b ?confidence ?_1 _:b : :x
    0 1 -1 .5 1e999 'x' 'x'@en true a UNDEF APPROX TOP MIN PER CONFIDENCE EVIDENCE SELECT DISTINCT ASK CONSTRUCT
    DESCRIBE WHERE FROM NAMED OPTIONAL UNION MINUS LATERAL GRAPH FILTER NOT EXISTS IN BIND AS VALUES GROUP ORDER BY
    HAVING LIMIT OFFSET COUNT STR RAND INSERT DELETE WITH USING SILENT
""".split()  # noqa: SIM905


@st.composite
def damaged(draw, requests, parts=()):
    """One of the `requests`, whose words are set off by spaces. `parts` are put in whole, as are the words."""
    rng = draw(st.randoms(use_true_random=True))
    words = [f"{word} " for word in rng.choice(requests).split()]
    for _ in range(draw(st.integers(1, 3))):
        at, other = rng.randrange(len(words) + 1), rng.randrange(len(words) + 1)
        inside = rng.choice([n + 1 for n, word in enumerate(words) if word in ("{ ", ". ")] or [at])
        match rng.choice(
            ["insert", "replace", "delete", "copy", "glue", "comment", "case", *["part"] * len(parts[:7])]
        ):
            case "insert":
                words.insert(at, f"{rng.choice(WORDS)} ")
            case "replace":
                words[at : at + 1] = [f"{rng.choice(WORDS)} "]
            case "delete":
                del words[at : at + rng.randint(1, 4)]
            case "copy":
                words[at:at] = words[other : other + rng.randint(1, 6)]
            case "glue":
                words[at : at + 4] = [word.rstrip() for word in words[at : at + 4]]
            case "comment":
                words[at : at + 1] = [word.rstrip() + rng.choice(["#}\n", "#\r", "\t"]) for word in words[at : at + 1]]
            case "case":
                words[at : at + 1] = [
                    word.swapcase() if word.strip().isalpha() else word for word in words[at : at + 1]
                ]
            case "part":
                words[inside:inside] = [f"{word} " for word in rng.choice(parts).split()]
    return "".join(words)
