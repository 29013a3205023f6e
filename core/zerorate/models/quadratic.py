"""The law of linear and quadratic functions of a Gaussian row, in closed form."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr

from zerorate.arrays import Integers, Matrix, Vector, chunks
from zerorate.models.law import Tilted, moments_of

_VALUES_AT_A_TIME = 1 << 22


@dataclass(frozen=True)
class QuadraticLaw:
    """With y = mean + factor·ε and y_0 = 1, the products y[left]·y[right], times `mixing`."""

    mean: Vector
    factor: Matrix
    left: Integers
    right: Integers
    mixing: Matrix
    kind: Literal["quadratic"] = "quadratic"

    @property
    def width(self) -> int:
        return self.mixing.shape[1]

    @property
    def _linear(self) -> bool:
        return not self.left.any()

    def _tilt(self, tilt: Vector) -> tuple[float, Vector, Matrix]:
        """The cumulant, and the mean and factor of y under the tilted law, which is Gaussian again."""
        form = np.zeros((len(self.mean),) * 2)
        np.add.at(form, (self.left, self.right), self.mixing @ tilt)
        form += form.T  # tilt·z = yᵀ·form·y / 2
        slope = self.factor.T @ form @ self.mean
        if self._linear:
            curvatures, axes = np.zeros(len(slope)), np.eye(len(slope))
        else:
            curvatures, axes = np.linalg.eigh(self.factor.T @ form @ self.factor)
        if curvatures.max() >= 1:
            return math.inf, self.mean, self.factor
        scaled = axes / np.sqrt(1 - curvatures)
        shift, factor = slope @ scaled, self.factor @ scaled
        cumulant = (self.mean @ form @ self.mean + shift @ shift - np.log1p(-curvatures).sum()) / 2
        return float(cumulant), self.mean + factor @ shift, factor

    def cumulant(self, tilt: Vector) -> float:
        return self._tilt(tilt)[0]

    def cumulant_error(self, tilt: Vector) -> float:
        return 0.0

    def tilted(self, tilt: Vector) -> Tilted:
        """By Isserlis' theorem."""
        cumulant, mean, factor = self._tilt(tilt)
        spread, square, i, j = factor @ factor.T, np.outer(mean, mean), self.left, self.right
        covariance = sum(
            spread[np.ix_(i, k)] * (spread + square)[np.ix_(j, m)]
            + square[np.ix_(i, k)] * spread[np.ix_(j, m)]
            for k, m in ((i, j), (j, i))
        )
        return Tilted(
            cumulant, (spread + square)[i, j] @ self.mixing, self.mixing.T @ covariance @ self.mixing
        )

    def extent(self, direction: Vector) -> tuple[float, float]:
        return -math.inf, math.inf

    def project(self, mixing: Matrix) -> Self:
        return replace(self, mixing=self.mixing @ mixing)

    def draw_means(self, tilt: Vector, rows: int, count: int, generator: np.random.Generator) -> Matrix:
        """The mean of y is Gaussian, and its scatter is Wishart, drawn by Bartlett's decomposition."""
        _, mean, factor = self._tilt(tilt)
        size = factor.shape[1]
        rank = 0 if self._linear else min(size, rows - 1)
        means = np.empty((count, self.width))
        for chunk in chunks(count, _VALUES_AT_A_TIME // (len(self.left) * (rank + 1))):
            drawn = chunk.stop - chunk.start
            centers = mean + generator.normal(size=(drawn, size)) @ factor.T / math.sqrt(rows)
            roots = np.tril(generator.normal(size=(drawn, size, rank)), -1)
            roots[:, range(rank), range(rank)] = (
                generator.chisquare(rows - 1 - np.arange(rank), (drawn, rank)) ** 0.5
            )
            roots = factor @ roots
            scatter = np.einsum("bcr,bcr->bc", roots[:, self.left], roots[:, self.right])
            means[chunk] = (centers[:, self.left] * centers[:, self.right] + scatter / rows) @ self.mixing
        return means

    def all_means(self, rows: int, most: int) -> None:
        return None

    def tail(self, threshold: float, rows: int) -> float | None:
        moments = moments_of(self)
        mean, variance = float(moments.mean[0]), float(moments.covariance[0, 0])
        if variance <= 0:
            return float(mean > threshold)
        return float(ndtr((mean - threshold) * math.sqrt(rows / variance))) if self._linear else None
