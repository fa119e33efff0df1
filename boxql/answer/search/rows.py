"""Bindings with their probabilities, as columns of ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pyoxigraph import Variable

from boxql.embed.graph import Flags, Floats, Ids, places, row_keys


@dataclass(frozen=True)
class Rows:
    columns: Mapping[Variable, Ids]
    log_p: Floats
    stored: Flags  # whether it assumes no fact
    branch: Ids  # which branch of the question each came from

    def __len__(self) -> int:
        return len(self.log_p)

    def __getitem__(self, rows: Ids | Flags | slice) -> Rows:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Rows(columns, self.log_p[rows], self.stored[rows], self.branch[rows])

    @staticmethod
    def seeds(columns: Mapping[Variable, Ids], count: int) -> Rows:
        return Rows(columns, np.zeros(count), np.ones(count, bool), np.zeros(count, np.int64))

    @staticmethod
    def stack(parts: Sequence[Rows], variables: Sequence[Variable]) -> Rows:
        columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in variables}
        return Rows(columns, *map(np.concatenate, zip(*((p.log_p, p.stored, p.branch) for p in parts), strict=True)))

    def binding(self, variable: Variable, values: Ids) -> Rows:
        return Rows({**self.columns, variable: values}, self.log_p, self.stored, self.branch)

    def times(self, probabilities: Floats, stored: Flags | bool) -> Rows:
        with np.errstate(divide="ignore"):
            return Rows(self.columns, self.log_p + np.log(probabilities), self.stored & stored, self.branch)

    def crossed(self, variable: Variable, values: Ids) -> Rows:
        return self[np.repeat(np.arange(len(self)), len(values))].binding(variable, np.tile(values, len(self)))

    def keys(self, variables: Sequence[Variable]) -> Ids:
        return row_keys(
            np.array([self.columns[name] for name in variables], np.int64).reshape(len(variables), len(self)).T
        )

    def likeliest(self, variables: Sequence[Variable]) -> Rows:
        """The best row for each binding of these variables, by falling probability. Ties keep the order of the ids."""
        keys = self.keys(variables)
        order = np.lexsort((keys, -self.log_p))
        return self[order[np.sort(np.unique(keys[order], return_index=True)[1])]]

    def cut(self, top: int, per: Variable | None) -> Rows:
        """Of rows in order: the stored ones, and the first `top` others for each value of `per`."""
        groups = np.where(self.stored, -1, self.keys([per] if per else []))
        return self[(places(groups) < top) | (groups < 0)]
