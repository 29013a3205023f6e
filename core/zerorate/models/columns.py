"""Matrices of rows by columns: held in full, or implied by the shape of a table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Array, Matrix, Vector

_MOST_COLUMNS_FORMED = 2


@dataclass(frozen=True)
class Dense:
    matrix: Matrix
    kind: Literal["dense"] = "dense"

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def times(self, coefficients: Array) -> Array:
        return self.matrix @ coefficients

    def project(self, mixing: Matrix) -> "Dense":
        return Dense(self.times(mixing))

    def moments(self, weights: Vector) -> tuple[Vector, Matrix]:
        """The mean and covariance of the rows, under weights that sum to 1."""
        mean = weights @ self.matrix
        scaled = self.matrix - mean
        scaled *= np.sqrt(weights)[:, None]
        return mean, scaled.T @ scaled


@dataclass(frozen=True)
class Cells:
    """A table's cells as rows, with an indicator column for each symbol, times `mixing`. Never formed."""

    shape: tuple[int, ...]
    mixing: Matrix | None = None
    kind: Literal["cells"] = "cells"

    @property
    def width(self) -> int:
        return sum(self.shape) if self.mixing is None else self.mixing.shape[1]

    def _on_symbols(self, coefficients: Array) -> Array:
        return coefficients if self.mixing is None else self.mixing @ coefficients

    def times(self, coefficients: Array) -> Array:
        *earlier, values = np.split(self._on_symbols(coefficients), np.cumsum(self.shape)[:-1])
        values = values.copy()
        for part in reversed(earlier):
            values = (part[:, None] + values).reshape(-1, *coefficients.shape[1:])
        return values

    def sums(self, weights: Matrix) -> Matrix:
        """weights·Z, for several rows of weights."""
        parts = []
        for size in self.shape:
            weights = weights.reshape(len(weights), size, -1)
            parts.append(weights.sum(axis=2))
            weights = weights.sum(axis=1)
        return np.hstack(parts) if self.mixing is None else np.hstack(parts) @ self.mixing

    def project(self, mixing: Matrix) -> "Cells | Dense":
        if mixing.shape[1] <= _MOST_COLUMNS_FORMED:
            return Dense(self.times(mixing))
        return Cells(self.shape, self._on_symbols(mixing))

    def moments(self, weights: Vector) -> tuple[Vector, Matrix]:
        """From pairwise marginals. Each axis is summed out once, so the cost is a few passes."""
        edges = np.cumsum([0, *self.shape])
        mean, second = np.empty(edges[-1]), np.zeros((edges[-1], edges[-1]))
        for axis, size in enumerate(self.shape):
            own = slice(edges[axis], edges[axis + 1])
            weights = weights.reshape(size, -1)
            joint: Array = weights
            for other in range(axis + 1, len(self.shape)):
                joint = joint.reshape(size, self.shape[other], -1)
                pair = joint @ np.ones(joint.shape[2])
                second[own, edges[other] : edges[other + 1]] = pair
                second[edges[other] : edges[other + 1], own] = pair.T
                joint = joint.sum(axis=1)
            mean[own] = joint[:, 0]
            weights = weights.sum(axis=0)
        second[np.diag_indices_from(second)] = mean
        second -= np.outer(mean, mean)
        if self.mixing is None:
            return mean, second
        return mean @ self.mixing, self.mixing.T @ second @ self.mixing
