"""The least divergence from a law that gives its columns a certain mean: the rate function."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import logsumexp

from zerorate.arrays import Matrix, Vector, chunks
from zerorate.errors import InputError
from zerorate.models.law import Law
from zerorate.models.model import numeric_array
from zerorate.models.rows import RowLaw
from zerorate.models.table import TableModel
from zerorate.testing.newton import Program

_MOST_VALUES_SOLVED_TOGETHER = 20_000
_STEPS_TOGETHER = 50


def rate(law: Law, mean: Vector) -> tuple[float, Vector]:
    """min D(Q‖P) over Q with E_Q[z] = mean, which is max over c of c·mean − log E[exp(c·z)]; and that c.

    With indicator columns `mean` is the nodes' types, and this is D* of (16) in Xu and Huang. It is
    infinite if no law on the support of P has that mean.
    """

    def out_of_reach(tilt: Vector) -> bool:
        least, greatest = law.extent(tilt)
        return bool(tilt @ mean > greatest + 1e-9 * (greatest - least + abs(greatest)))

    point = Program([law], [1.0], target=mean).minimise(np.zeros(law.width), out_of_reach)
    return math.inf if out_of_reach(point.coefficients) else max(0.0, -point.value), point.coefficients


def rates(law: RowLaw, means: Matrix) -> Vector:
    """`rate` of many means. On a small table, Newton's steps for all at once settle nearly all of them."""
    found = np.full(len(means), np.nan)
    if len(law.weights) * law.width <= _MOST_VALUES_SOLVED_TOGETHER:
        cells, logs = (
            law.columns.times(np.eye(law.width))[law.weights > 0],
            np.log(law.weights[law.weights > 0]),
        )
        squares = (cells[:, :, None] * cells[:, None]).reshape(len(cells), -1)
        for chunk in chunks(len(means), (1 << 21) // (len(cells) + squares.shape[1])):
            waiting, tilts = np.arange(len(means))[chunk], np.zeros(means[chunk].shape)
            for _ in range(_STEPS_TOGETHER):
                tilted = tilts @ cells.T + logs
                cumulants = logsumexp(tilted, axis=1)
                weights = np.exp(tilted - cumulants[:, None])
                moved = weights @ cells
                gaps = means[waiting] - moved
                covariances = (weights @ squares).reshape(*gaps.shape, -1) - moved[:, :, None] * moved[
                    :, None
                ]
                steps = np.linalg.solve(covariances + 1e-13 * np.eye(law.width), gaps[:, :, None])[:, :, 0]
                settled = np.abs(np.sum(steps * gaps, axis=1)) < 1e-13
                found[waiting[settled]] = np.maximum(np.sum(tilts * means[waiting], axis=1) - cumulants, 0)[
                    settled
                ]
                tilts += steps / np.maximum(np.ptp(steps @ cells.T, axis=1, keepdims=True) / 2, 1)
                waiting, tilts = waiting[~settled], tilts[~settled]
                if not len(waiting):
                    break
    for index in np.flatnonzero(np.isnan(found)):
        found[index] = rate(law, means[index])[0]
    return found


def type_divergences(model: TableModel, types: Mapping[str, Any]) -> dict[str, float]:
    """D* of the nodes' types from each hypothesis. A type is a count, or a share, for each symbol."""
    shares = []
    for name, basis in model.bases.items():
        counts = numeric_array(types.get(name, []), f"The type of {name!r}")
        if (
            counts.shape != (basis.symbols,)
            or not (np.isfinite(counts) & (counts >= 0)).all()
            or not counts.any()
        ):
            raise InputError(
                f"The type of {name!r} must be {basis.symbols} counts, none negative and not all 0."
            )
        shares.append(counts / counts.sum())
    return {
        name: rate(law, np.concatenate(shares))[0]
        for name, law in zip(model.hypotheses, model.laws, strict=True)
    }


def rate_above(law: Law, direction: Vector, threshold: float) -> tuple[float, Vector]:
    """The exponent of P(the mean of direction·z ≥ threshold), and the tilt that makes that event typical."""
    exponent, (scale,) = rate(law.project(direction[:, None]), np.array([threshold]))
    return (exponent, scale * direction) if scale > 0 else (0.0, np.zeros(law.width))
