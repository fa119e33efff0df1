"""Contents that follow writes. A write copies only the rows that have changed since training."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boxql.embed.columns import stacked
from boxql.embed.graph import Ids, ascending
from boxql.model.contents import Contents


@dataclass(frozen=True)
class EditedContents:
    trained: Contents
    subjects: Ids  # whose trained rows no longer hold
    own: Contents  # the rows that those have now

    @classmethod
    def unedited(cls, contents: Contents) -> Self:
        return cls(contents, nobody := np.empty(0, np.int64), contents.of(nobody))

    def of(self, subjects: Ids) -> Contents:
        """The rows of these subjects, which ascend."""
        trained = self.trained.of(subjects[~np.isin(subjects, self.subjects)])
        return Contents.ordered(*stacked([trained, self.own.of(subjects)]))

    def whole(self) -> Contents:
        return _replaced(self.trained, self.subjects, self.own) if len(self.subjects) else self.trained

    def replaced(self, subjects: Ids, rows: Contents) -> EditedContents:
        return EditedContents(
            self.trained, ascending(np.r_[self.subjects, subjects]), _replaced(self.own, subjects, rows)
        )


def _replaced(contents: Contents, subjects: Ids, new: Contents) -> Contents:
    kept = Contents(*(rows.compress(~np.isin(rows[:, 0], subjects), 0) for rows in contents))
    return Contents.ordered(*stacked([kept, new]))
