"""The names of the models and of their variants. Imports no torch."""

from collections.abc import Container
from dataclasses import dataclass

from boxql.errors import InvalidInput

MODELS = ("box", "box-paper", "page-transe", "page-se", "gqe", "mpqe")
READOUTS = ("sum", "max", "tm", "mlp")
SCORES = ("volume", "pseudo-volume")
VARIANTS = ("readout", "score")


@dataclass(frozen=True)
class Method:
    model: str = "box"
    readout: str = "tm"  # of box-paper and mpqe
    score: str = "volume"  # of box-paper

    def __post_init__(self) -> None:
        for option, choices in (("model", MODELS), ("readout", READOUTS), ("score", SCORES)):
            if (given := getattr(self, option)) not in choices:
                raise InvalidInput(f"--{option} must be {', '.join(choices[:-1])} or {choices[-1]}, not {given!r}")

    @property
    def variant(self) -> dict[str, str]:
        """The options that this model heeds."""
        heeded = {"box-paper": VARIANTS, "mpqe": ("readout",)}.get(self.model, ())
        return {option: getattr(self, option) for option in heeded}

    def heed(self, given: Container[str]) -> None:
        """Refuses an option that was given, and that would be ignored."""
        for option in VARIANTS:
            if option in given and option not in self.variant:
                raise InvalidInput(f"--model {self.model} has no --{option}")

    def __str__(self) -> str:
        return " ".join([self.model, *self.variant.values()])
