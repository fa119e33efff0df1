"""The options of a block."""

from dataclasses import dataclass
from typing import Self

from lark import Token

from boxql import limits
from boxql.errors import LimitExceeded
from boxql.grammar.tree import Tree, children, invalid, place, tokens

CONFIDENCE = "?confidence"

# Below one in a hundred, guesses are too many to read and nearly all wrong.
MINIMUM = 0.01


@dataclass(frozen=True)
class Hint:
    top: int | None
    per: str | None
    minimum: float
    confidence: str
    evidence: str | None

    @classmethod
    def of(cls, block: Tree) -> Self:
        given = options(block)
        names = {keyword: token.value for keyword, token in given.items()}
        return cls(
            _top(given["TOP"]) if "TOP" in given else None,
            names.get("PER"),
            _minimum(given["MIN"]) if "MIN" in given else MINIMUM,
            names.get("CONFIDENCE", CONFIDENCE),
            names.get("EVIDENCE"),
        )

    @property
    def added(self) -> list[str]:
        """The variables that the hint itself binds."""
        return [self.confidence, self.evidence] if self.evidence else [self.confidence]


def options(hinted: Tree) -> dict[str, Token]:
    """The value of each option that the hint directly below `hinted` states."""
    given: dict[str, Token] = {}
    for option in children(children(hinted, "hint")[0]):
        keyword, value = tokens(option)
        if keyword.type in given:
            raise invalid(keyword, f"{keyword.type} is given twice")
        given[keyword.type] = value
    return given


def _top(token: Token) -> int:
    if not (token.isascii() and token.removeprefix("+").isdigit()):
        raise invalid(token, f"TOP needs a whole number from 0 up, not {token[:40]}")
    if float(token) > limits.ROWS:
        raise LimitExceeded(f"TOP at {place(token)} is past the limit of {limits.ROWS} predicted rows")
    return int(float(token))


def _minimum(token: Token) -> float:
    try:
        if 0 <= float(token) <= 1:
            return float(token)
    except ValueError:
        pass
    raise invalid(token, f"MIN needs a number from 0 to 1, not {token[:40]}")
