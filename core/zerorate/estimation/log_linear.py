"""Log-linear tables: P(x; θ) ∝ base(x)·exp(Σ_j θ_j·statistics[j](x))."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from zerorate.arrays import Array, Matrix, Vector
from zerorate.ascent import Regression
from zerorate.errors import InputError, listing
from zerorate.estimation.family import Family, Local, Roles, numbered_parameters
from zerorate.models.bases import Basis, Indicators
from zerorate.models.columns import Cells, Dense
from zerorate.models.model import finite_array, numeric_array
from zerorate.models.rows import RowLaw
from zerorate.models.table import draw_symbols, probabilities, require_small_tables


@dataclass(frozen=True)
class LogLinear(Family):
    statistics: Array  # the first axis is the parameter
    base: Array

    @classmethod
    def of(cls, statistics: Any, nodes: Sequence[str], base: Any = None, **roles: Any) -> Self:
        array = numeric_array(statistics, "The statistics")
        if array.ndim != len(nodes) + 1 or not array.size:
            raise InputError(
                f"The statistics have shape {array.shape}, but need one axis for the parameters "
                f"and one for each of {listing(nodes)}."
            )
        require_small_tables(len(array), array.shape[1:])
        array, why = (
            finite_array(array, array.shape, "The statistics", ""),
            f"the cells have shape {array.shape[1:]}",
        )
        weights = (
            np.ones(array.shape[1:]) if base is None else finite_array(base, array.shape[1:], "The base", why)
        )
        return cls(
            Roles.of(nodes, numbered_parameters(len(array)), **roles), array, probabilities("base", weights)
        )

    @cached_property
    def _law(self) -> RowLaw:
        """Of the statistics at θ = 0. Any other law of the family is a tilt of it."""
        return RowLaw(Dense(self.statistics.reshape(len(self.statistics), -1).T), self.base.ravel())

    def bases(self, theta: Vector) -> dict[str, Indicators]:
        return {name: Indicators(size) for name, size in zip(self.roles.nodes, self.base.shape, strict=True)}

    def local(
        self, theta: Vector, bases: Mapping[str, Basis], mixing: Matrix | None = None, stream: int = 0
    ) -> Local:
        weights, cells = self._law.tilted_weights(theta)[1], Cells(self.base.shape, mixing)
        scores = self.statistics.reshape(len(theta), -1)
        scores = scores - (scores @ weights)[:, None]
        weighted = scores * weights
        return Local(Regression(*cells.moments(weights), cells.sums(weighted).T), weighted @ scores.T)

    def draw(self, theta: Vector, count: int, generator: np.random.Generator) -> dict[str, Array]:
        table = self._law.tilted_weights(theta)[1].reshape(self.base.shape)
        return dict(zip(self.roles.nodes, draw_symbols(table, count, generator), strict=True))
