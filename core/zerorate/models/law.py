"""The law of a row's columns. Every solver is written once, against `Law`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from zerorate.arrays import Array, Matrix, Vector


@dataclass(frozen=True)
class Tilted:
    """log E[exp(tilt·z)], and the moments of z under the law ∝ P·exp(tilt·z)."""

    cumulant: float
    mean: Vector
    covariance: Matrix

    @property
    def second_moments(self) -> Vector:
        return np.diag(self.covariance) + self.mean**2


class Law(Protocol):
    """The law of a vector z: the columns of all nodes for one row, side by side."""

    @property
    def width(self) -> int: ...

    def cumulant(self, tilt: Vector) -> float:
        """log E[exp(tilt·z)], which may be infinite."""
        ...

    def tilted(self, tilt: Vector) -> Tilted: ...

    def extent(self, direction: Vector) -> tuple[float, float]:
        """The least and the greatest value of direction·z."""
        ...

    def project(self, mixing: Matrix) -> "Law":
        """The law of z·mixing."""
        ...


def moments_of(law: Law) -> Tilted:
    return law.tilted(np.zeros(law.width))


class RowColumns(Protocol):
    """A matrix Z of rows by columns, which need not be formed."""

    @property
    def width(self) -> int: ...

    def times(self, coefficients: Array) -> Array:
        """Z·coefficients."""
        ...

    def moments(self, weights: Vector) -> tuple[Vector, Matrix]:
        """The mean and covariance of the rows, under weights that sum to 1."""
        ...


@dataclass(frozen=True)
class Dense:
    matrix: Matrix

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def times(self, coefficients: Array) -> Array:
        return self.matrix @ coefficients

    def moments(self, weights: Vector) -> tuple[Vector, Matrix]:
        mean = weights @ self.matrix
        scaled = self.matrix - mean
        scaled *= np.sqrt(weights)[:, None]
        return mean, scaled.T @ scaled


@dataclass(frozen=True)
class RowLaw:
    """Weighted rows: the cells of a table, draws from a model, or data."""

    columns: RowColumns
    weights: Vector  # they sum to 1

    @classmethod
    def of_rows(cls, matrix: Matrix) -> "RowLaw":
        return cls(Dense(matrix), np.full(len(matrix), 1 / len(matrix)))

    @property
    def width(self) -> int:
        return self.columns.width

    @cached_property
    def _support(self) -> Array | slice:
        return slice(None) if self.weights.all() else np.flatnonzero(self.weights)

    @cached_property
    def _log_weights(self) -> Vector:
        return np.log(self.weights[self._support])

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

    def tilted(self, tilt: Vector) -> Tilted:
        cumulant, weights = self.tilted_weights(tilt)
        return Tilted(cumulant, *self.columns.moments(weights))

    def extent(self, direction: Vector) -> tuple[float, float]:
        values = self.columns.times(direction)[self._support]
        return float(values.min()), float(values.max())

    def project(self, mixing: Matrix) -> "RowLaw":
        return RowLaw(Dense(self.columns.times(mixing)[self._support]), self.weights[self._support])
