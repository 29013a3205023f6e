"""The H-score, and the features that maximise it within each node's budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Integers, Matrix, Vector, blocks_of
from zerorate.linalg import RANK_TOLERANCE, solve_damped, true_variances, whitener
from zerorate.models.columns import Dense
from zerorate.models.law import Law, moments_of

_MOST_SWEEPS = 500
_MOST_RESTARTS = 12
_RESTART_WORK = 2e8  # restarts are cut back when nodes × (features³ + overhead) exceeds this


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
    def between(self) -> Matrix:
        """B with B·Bᵀ = Cov(E[z | Y])."""
        return self.shifts.T * np.sqrt(self.priors)

    def whitener_of(self, block: slice = slice(None)) -> Matrix:
        return whitener(self.covariance[block, block], self.mean[block])

    def regress(self, block: slice = slice(None)) -> Matrix:
        """Λ⁻¹·B for some of the columns: their least-squares fit to the classes."""
        covariance = self.covariance[block, block]
        return solve_damped(covariance, self.between[block], true_variances(covariance, self.mean[block]))

    def h_score(self, block: slice = slice(None)) -> float:
        """½·tr(Λ⁻¹·Cov(E[z | Y])), equation (43) of Xu and Huang."""
        return float(np.vdot(self.between[block], self.regress(block))) / 2

    def maximal_correlations(self) -> Vector:
        """Between the label and the span of the columns. Their squares sum to twice the H-score."""
        return np.sqrt(np.maximum(np.linalg.eigvalsh(self.between.T @ self.regress())[:0:-1], 0))


@dataclass(frozen=True)
class BudgetedFeatures:
    mixing: dict[str, Matrix]  # orthonormal columns, so features keep the scale of what they mix
    h_score: float

    @property
    def stacked(self) -> Matrix:
        return block_diag(*self.mixing.values())


def maximise_h_score(
    moments: ClassMoments,
    blocks: Mapping[str, slice],
    dims: Mapping[str, int | None],
    seed: int = 0,
    tolerance: float = 1e-12,
) -> BudgetedFeatures:
    """At most `dims[k]` features of node k's columns, and never more than the classes less one.

    With no binding budget the answer is each node's part of the least-squares fit. Under one there is no
    closed form, so blocks are improved in turn, from that answer and from random starts.
    """
    whiteners = {name: moments.whitener_of(block) for name, block in blocks.items()}
    white = moments.project(block_diag(*whiteners.values()))
    spans = blocks_of({name: matrix.shape[1] for name, matrix in whiteners.items()})
    needed = {name: min(matrix.shape[1], len(moments.priors) - 1) for name, matrix in whiteners.items()}
    sizes = {name: min(dims.get(name) or needed[name], needed[name]) for name in blocks}

    fit = solve_damped(white.covariance, white.between, np.ones(len(white.mean)), RANK_TOLERANCE)
    chosen = {name: _leading(fit[spans[name]], sizes[name]) for name in blocks}
    if sizes != needed:
        generator = np.random.default_rng(seed)
        work = len(blocks) * (sum(sizes.values()) ** 3 + 1e6)
        starts = [chosen] + [
            {
                name: _leading(fit[spans[name]] @ generator.normal(size=(fit.shape[1], size)), size)
                for name, size in sizes.items()
            }
            for _ in range(min(_MOST_RESTARTS, int(_RESTART_WORK / work)))
        ]
        chosen = max(
            (_ascend(white, spans, start, tolerance) for start in starts), key=lambda found: found[0]
        )[1]
    mixing = {name: _orthonormal(whiteners[name] @ chosen[name]) for name in blocks}
    return BudgetedFeatures(mixing, moments.project(block_diag(*mixing.values())).h_score())


def _leading(matrix: Matrix, count: int) -> Matrix:
    return np.linalg.svd(matrix, full_matrices=False)[0][:, :count]


def _orthonormal(directions: Matrix) -> Matrix:
    """A node with nothing to say still has one feature, which is 0."""
    return np.linalg.qr(directions)[0] if directions.size else np.zeros((len(directions), 1))


def _ascend(
    white: ClassMoments, spans: Mapping[str, slice], start: Mapping[str, Matrix], tolerance: float
) -> tuple[float, dict[str, Matrix]]:
    """Give each node in turn the best features for what the others leave unexplained. H never falls."""
    chosen, score, between = dict(start), 0.0, white.between
    for _ in range(_MOST_SWEEPS):
        for name, own in spans.items():
            others = block_diag(*(matrix[:, :0] if key == name else matrix for key, matrix in chosen.items()))
            covariances = white.covariance @ others
            explained = solve_damped(
                others.T @ covariances, covariances[own].T, np.ones(others.shape[1]), RANK_TOLERANCE
            )
            remainder = white.covariance[own, own] - covariances[own] @ explained
            unexplained = between[own] - explained.T @ (others.T @ between)
            fit = solve_damped(remainder, unexplained, np.ones(len(remainder)), 10 * RANK_TOLERANCE)
            count = chosen[name].shape[1]
            chosen[name] = _leading(fit @ _leading(unexplained.T @ fit, count), count)
        previous, score = score, white.project(block_diag(*chosen.values())).h_score()
        if score - previous <= tolerance * score:
            break
    return score, chosen
