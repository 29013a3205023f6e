"""A law given by weighted rows: the cells of a table, draws from a model, or data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from zerorate.arrays import Array, Matrix, Vector
from zerorate.models import multinomial
from zerorate.models.columns import Cells, Dense
from zerorate.models.law import Tilted

_MOST_ROWS_MERGED = 50_000
_BORROWED_ROWS = 200


@dataclass(frozen=True)
class RowLaw:
    columns: Cells | Dense
    weights: Vector  # they sum to 1
    draws: int | None = None  # the size of the sample, if the rows are one
    kind: Literal["rows"] = "rows"

    @classmethod
    def of_samples(cls, samples: Sequence[Matrix]) -> list[Self]:
        """One law for each sample, with the weight of one more row spread over rows of all samples.

        A finite sample cannot show that an outcome is impossible. The borrowed rows keep samples that
        happen not to overlap from promising an error of 0.
        """
        borrowed = np.vstack([sample[:: len(sample) // _BORROWED_ROWS + 1] for sample in samples])
        laws = []
        for sample in samples:
            weights = np.append(np.ones(len(sample)), np.full(len(borrowed), 1 / len(borrowed)))
            laws.append(cls(Dense(np.vstack([sample, borrowed])), weights / weights.sum(), len(sample)))
        return laws

    @property
    def width(self) -> int:
        return self.columns.width

    @cached_property
    def _support(self) -> Array | slice:
        return slice(None) if self.weights.all() else np.flatnonzero(self.weights)

    @cached_property
    def _log_weights(self) -> Vector:
        return np.log(self.weights[self._support])

    @cached_property
    def _atoms(self) -> "tuple[Matrix, Vector]":
        """The values that a row can take, with their weights. Values equal up to rounding are merged."""
        values, weights = self.columns.times(np.eye(self.width))[self._support], self.weights[self._support]
        if len(values) > _MOST_ROWS_MERGED:
            return values, weights
        rounded = np.round(values / (np.abs(values).max() or 1), 12)
        _, firsts, merged = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
        return values[firsts], np.bincount(merged, weights)

    def tilted_weights(self, tilt: Vector) -> tuple[float, Vector]:
        """The cumulant, and the weight of each row under the tilted law."""
        exponent = self.columns.times(tilt)[self._support]
        if max(exponent.max(), -exponent.min()) < 0.5:  # keeps exponents near 1e-10 to many digits
            change = self.weights[self._support] * np.expm1(exponent)
            cumulant, mass = float(np.log1p(change.sum())), self.weights[self._support] + change
        else:
            exponent += self._log_weights
            peak = exponent.max()
            exponent -= peak
            mass = np.exp(np.maximum(exponent, -300, out=exponent), out=exponent)
            cumulant = float(peak + np.log(mass.sum()))
        weights = np.zeros(len(self.weights))
        weights[self._support] = mass / mass.sum()
        return cumulant, weights

    def cumulant(self, tilt: Vector) -> float:
        return self.tilted_weights(tilt)[0]

    def cumulant_error(self, tilt: Vector) -> float:
        if self.draws is None:
            return 0.0
        return math.sqrt(max(math.expm1(self.cumulant(2 * tilt) - 2 * self.cumulant(tilt)), 0) / self.draws)

    def tilted(self, tilt: Vector) -> Tilted:
        cumulant, weights = self.tilted_weights(tilt)
        return Tilted(cumulant, *self.columns.moments(weights))

    def extent(self, direction: Vector) -> tuple[float, float]:
        values = self.columns.times(direction)[self._support]
        return float(values.min()), float(values.max())

    def project(self, mixing: Matrix) -> Self:
        return replace(self, columns=self.columns.project(mixing))

    def draw_means(self, tilt: Vector, rows: int, count: int, generator: np.random.Generator) -> Matrix:
        values, weights = self._atoms
        tilted = RowLaw(Dense(values), weights).tilted_weights(tilt)[1]
        return multinomial.draw_means(values, tilted, tilt, rows, count, generator)

    def all_means(self, rows: int, most: int) -> tuple[Matrix, Vector] | None:
        return multinomial.all_means(*self._atoms, rows, most)

    def tail(self, threshold: float, rows: int) -> float | None:
        values, weights = self._atoms
        return multinomial.tail(values[:, 0], weights, threshold, rows)
