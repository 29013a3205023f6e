"""The best few features of each node, when their worth depends on what the other nodes send.

Stacked features f explain J = Cov(f, t)ᵀ·Cov(f)⁻¹·Cov(f, t) of a target t: the class indicators for the
H-score, or the score for estimation. An `Objective` says how much a J is worth.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Matrix, Vector, blocks_of
from zerorate.linalg import RANK_TOLERANCE, leading, solve_damped, true_variances, whitener

_MOST_SWEEPS, _FEWEST_SWEEPS = 500, 5
_MOST_RESTARTS = 12
_RESTART_WORK, _SWEEP_WORK = 2e8, 5e10  # both are cut back as nodes × features³ approaches these


class Objective(Protocol):
    def worth(self, explained: Matrix) -> float: ...

    def choose(self, others: Matrix, offered: Matrix, count: int) -> Matrix:
        """The combinations of the target to fit, if a node could add `offered` to the J of `others`."""
        ...


@dataclass(frozen=True)
class Regression:
    """Moments of stacked columns, and their covariance with a target."""

    mean: Vector
    covariance: Matrix
    cross: Matrix

    def project(self, mixing: Matrix) -> "Regression":
        return Regression(self.mean @ mixing, mixing.T @ self.covariance @ mixing, mixing.T @ self.cross)

    def part(self, block: slice) -> "Regression":
        return Regression(self.mean[block], self.covariance[block, block], self.cross[block])

    def whitener(self) -> Matrix:
        return whitener(self.covariance, self.mean)

    def fit(self) -> Matrix:
        """The coefficients of the least-squares fit of the target."""
        return solve_damped(self.covariance, self.cross, true_variances(self.covariance, self.mean))

    def explained(self) -> Matrix:
        product = self.cross.T @ self.fit()
        return (product + product.T) / 2


def best_features(
    columns: Regression,
    blocks: Mapping[str, slice],
    dims: Mapping[str, int],
    objective: Objective,
    *,
    enough: int,
    seed: int,
    tolerance: float,
) -> dict[str, Matrix]:
    """Orthonormal mixing matrices, with at most `dims[k]` columns. A node not in `dims` keeps all its own.

    With `enough` features for each node, the answer is its part of the least-squares fit. With fewer there
    is no closed form, so blocks are improved in turn, from that answer and from random starts.
    """
    whiteners = {name: columns.part(block).whitener() for name, block in blocks.items()}
    white, ranks = (
        columns.project(block_diag(*whiteners.values())),
        {k: w.shape[1] for k, w in whiteners.items()},
    )
    spans, sizes = blocks_of(ranks), {name: min(count, enough, ranks[name]) for name, count in dims.items()}
    fit = _solve(white.covariance, white.cross)
    chosen = {
        name: leading(fit[spans[name]], sizes[name]) if name in dims else np.eye(ranks[name])
        for name in blocks
    }
    if any(size < min(enough, ranks[name]) for name, size in sizes.items()):
        generator, free = np.random.default_rng(seed), [name for name in sizes if sizes[name] < ranks[name]]
        work = len(free) * (sum(matrix.shape[1] for matrix in chosen.values()) ** 3 + 1e6)
        starts = [chosen] + [
            chosen
            | {
                k: leading(fit[spans[k]] @ generator.normal(size=(fit.shape[1], sizes[k])), sizes[k])
                for k in free
            }
            for _ in range(min(_MOST_RESTARTS, int(_RESTART_WORK / work)))
        ]
        sweeps = int(np.clip(_SWEEP_WORK / work, _FEWEST_SWEEPS, _MOST_SWEEPS))
        climbs = (
            _ascend(white, {k: spans[k] for k in free}, start, objective, sweeps, tolerance)
            for start in starts
        )
        chosen = max(climbs, key=lambda found: found[0])[1]
    return {name: orthonormal(whiteners[name] @ chosen[name]) for name in blocks}


def orthonormal(directions: Matrix) -> Matrix:
    """So that features keep the scale of what they mix. A node with nothing to say has one feature, 0."""
    return np.linalg.qr(directions)[0] if directions.size else np.zeros((len(directions), 1))


def _solve(white: Matrix, right: Matrix) -> Matrix:
    return solve_damped(white, right, np.ones(len(white)), RANK_TOLERANCE)


def _ascend(
    white: Regression,
    spans: Mapping[str, slice],
    start: Mapping[str, Matrix],
    objective: Objective,
    sweeps: int,
    tolerance: float,
) -> tuple[float, dict[str, Matrix]]:
    """Give each node in turn the best features for what the others leave unexplained."""
    chosen, worth = dict(start), -np.inf
    places, stacked = blocks_of({name: m.shape[1] for name, m in start.items()}), block_diag(*start.values())
    with_features = white.covariance @ stacked
    covariance, cross = stacked.T @ with_features, stacked.T @ white.cross
    for _ in range(sweeps):
        for name, own in spans.items():
            place = places[name]
            others = np.delete(np.arange(len(cross)), place)
            shared = with_features[own][:, others]
            solved = _solve(covariance[np.ix_(others, others)], np.hstack([shared.T, cross[others]]))
            through, fitted = np.hsplit(solved, [len(shared)])
            unexplained = white.cross[own] - shared @ fitted
            fit = _solve(white.covariance[own, own] - shared @ through, unexplained)
            count = chosen[name].shape[1]
            mixing = leading(
                fit @ objective.choose(cross[others].T @ fitted, unexplained.T @ fit, count), count
            )
            chosen[name], cross[place] = mixing, mixing.T @ white.cross[own]
            with_features[:, place] = white.covariance[:, own] @ mixing
            covariance[place] = mixing.T @ with_features[own]
            covariance[:, place] = covariance[place].T
        previous, worth = worth, objective.worth(cross.T @ _solve(covariance, cross))
        if worth - previous <= tolerance * abs(worth):
            break
    return worth, chosen
