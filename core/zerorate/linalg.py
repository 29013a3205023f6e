"""Linear algebra on covariances that may be singular."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from threadpoolctl import ThreadpoolController

from zerorate.arrays import Array, Matrix, Vector

RANK_TOLERANCE = 1e-10


_controller = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS sums in an order that depends on its thread count, and one seed must give one design."""
    with _controller().limit(limits=1):
        yield


def true_variances(covariance: Matrix, mean: Vector) -> Vector:
    """The variances, with 0 for one that is only the rounding of its mean."""
    variances = np.diag(covariance)
    return np.where(variances > 1e-14 * mean**2, variances, 0)


def whitener(covariance: Matrix, mean: Vector) -> Matrix:
    """W with Wᵀ·covariance·W = I, less the directions that are constant up to rounding, in any units."""
    deviations = np.sqrt(true_variances(covariance, mean))
    scale = 1 / np.where(deviations > 0, deviations, np.inf)
    values, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    kept = values > RANK_TOLERANCE
    return scale[:, None] * vectors[:, kept] / np.sqrt(values[kept])


def solve_damped(matrix: Matrix, right: Array, scale: Vector, damping: float = 1e-13) -> Array:
    """Solve a positive semi-definite system, adding the least `damping * scale` that makes it definite."""
    if not np.isfinite(matrix).all():
        raise FloatingPointError("The matrix of a linear system is not finite.")
    unit = 1 / np.sqrt(np.where(scale > 1e-200, scale, np.inf))
    while True:
        scaled = matrix * unit * unit[:, None]
        scaled[np.diag_indices_from(scaled)] += damping
        try:
            factor = cho_factor(scaled.T, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            damping *= 100
        else:
            return (unit * cho_solve(factor, (unit * right.T).T, check_finite=False).T).T


def leading(matrix: Matrix, count: int) -> Matrix:
    """The top left singular vectors."""
    return np.linalg.svd(matrix, full_matrices=False)[0][:, :count]
