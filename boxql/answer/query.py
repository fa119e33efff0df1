"""What a user asks. It imports no parser and no store, so that a server's front can carry it to a worker as it is."""

from typing import NamedTuple


class Query(NamedTuple):
    """The text of a query or an update, and the dataset that its request names.

    `approx` asks for a SELECT to be answered as SELECT APPROX, and `count_boxes` for a figure of `explain`.
    `trace` asks for the columns by which the workbench marks predicted rows.
    """

    text: str
    default_graphs: tuple[str, ...] = ()
    named_graphs: tuple[str, ...] = ()
    base: str | None = None
    approx: bool = False
    count_boxes: bool = False
    trace: bool = False

    @property
    def may_be_hinted(self) -> bool:
        """A guess from the letters alone. Only the parse tree knows."""
        return self.approx or "approx" in self.text.lower()
