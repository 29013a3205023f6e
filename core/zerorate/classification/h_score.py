"""The H-score, and the features that maximise it within each node's budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.ascent import Regression, best_features
from zerorate.linalg import leading
from zerorate.models.columns import Dense
from zerorate.models.law import Law, moments_of


@dataclass(frozen=True)
class ClassMoments:
    """All that the H-score and MCR need to know of stacked columns."""

    priors: Vector
    mean: Vector
    shifts: Matrix  # E[z | y] − E[z], a row for each class
    covariance: Matrix

    @classmethod
    def of_rows(cls, columns: Matrix, labels: Integers, weights: Vector, classes: int) -> Self:
        membership = (labels == np.arange(classes)[:, None]) * (weights / weights.sum())
        priors = membership.sum(axis=1)
        mean, covariance = Dense(columns).moments(weights / weights.sum())
        shifts = membership @ (columns - mean) / np.where(priors > 0, priors, 1)[:, None]
        return cls(priors, mean, shifts, covariance)

    @classmethod
    def of_laws(cls, laws: Sequence[Law], priors: Vector) -> Self:
        means, within = [], np.zeros((laws[0].width,) * 2)
        for law, prior in zip(laws, priors, strict=True):
            moments = moments_of(law)
            means.append(moments.mean)
            within += prior * moments.covariance
        mean = priors @ np.array(means)
        shifts = np.array(means) - mean
        return cls(priors, mean, shifts, within + shifts.T @ (priors[:, None] * shifts))

    def project(self, mixing: Matrix) -> "ClassMoments":
        return ClassMoments(
            self.priors, self.mean @ mixing, self.shifts @ mixing, mixing.T @ self.covariance @ mixing
        )

    @property
    def regression(self) -> Regression:
        """Against the standardised class indicators, so that cross·crossᵀ = Cov(E[z | Y])."""
        return Regression(self.mean, self.covariance, self.shifts.T * np.sqrt(self.priors))

    def h_score(self, block: slice = slice(None)) -> float:
        """½·tr(Λ⁻¹·Cov(E[z | Y])), equation (43) of Xu and Huang."""
        return _HScore().worth(self.regression.part(block).explained())

    def maximal_correlations(self) -> Vector:
        """Between the label and the span of the columns. Their squares sum to twice the H-score."""
        return np.sqrt(np.maximum(np.linalg.eigvalsh(self.regression.explained())[:0:-1], 0))


class _HScore:
    def worth(self, explained: Matrix) -> float:
        return float(np.trace(explained)) / 2

    def choose(self, others: Matrix, offered: Matrix, count: int) -> Matrix:
        return leading(offered, count)


@dataclass(frozen=True)
class BudgetedFeatures:
    mixing: dict[str, Matrix]  # orthonormal columns, so features keep the scale of what they mix
    h_score: float


def maximise_h_score(
    moments: ClassMoments,
    blocks: Mapping[str, slice],
    dims: Mapping[str, int | None],
    seed: int = 0,
    tolerance: float = 1e-12,
) -> BudgetedFeatures:
    """At most `dims[k]` features of node k's columns, and never more than the classes less one."""
    enough = len(moments.priors) - 1
    sizes = {name: dims.get(name) or enough for name in blocks}
    mixing = best_features(
        moments.regression, blocks, sizes, _HScore(), enough=enough, seed=seed, tolerance=tolerance
    )
    return BudgetedFeatures(mixing, moments.project(block_diag(*mixing.values())).h_score())
