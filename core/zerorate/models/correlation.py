"""Hirschfeld–Gebelein–Rényi maximal correlations, and the functions that reach them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zerorate.arrays import Array, Matrix, Vector
from zerorate.errors import InputError
from zerorate.linalg import whitener
from zerorate.models.bases import Splines
from zerorate.models.columns import Dense
from zerorate.models.law import moments_of
from zerorate.models.model import numeric_array
from zerorate.models.table import TableModel

_KNOTS = 25


@dataclass(frozen=True)
class MaximalCorrelations:
    """E[f_i(X)·g_i(Y)] = values[i], for uncorrelated functions of mean 0 and variance 1.

    `f` and `g` hold the functions' values: a row for each symbol of a table, or for each row of a sample.
    """

    values: Vector
    f: Matrix
    g: Matrix


def maximal_correlations(x: Any, y: Any = None, count: int | None = None) -> MaximalCorrelations:
    """Of a table of weights `x`, exactly; or of paired samples `x` and `y`, over splines of each.

    They are the singular values and vectors of the canonical dependence matrix, (5, 6) in Xu and Huang.
    From samples they lean high, by about the square root of columns over rows.
    """
    if y is None:
        model = TableModel.of({"joint": x, "again": x}, ["x", "y"])
        moments, (first, second) = (
            moments_of(model.laws[0]),
            (np.eye(size) for size in model.tables.shape[1:]),
        )
        mean, covariance = moments.mean, moments.covariance
    else:
        first, second = _columns(x, "x"), _columns(y, "y")
        if len(first) != len(second):
            raise InputError(f"x has {len(first):,} rows and y has {len(second):,}.")
        mean, covariance = Dense(np.hstack([first, second])).moments(np.full(len(first), 1 / len(first)))
    own, other = slice(first.shape[1]), slice(first.shape[1], None)
    left, right = (whitener(covariance[block, block], mean[block]) for block in (own, other))
    f, values, g = np.linalg.svd(left.T @ covariance[own, other] @ right, full_matrices=False)
    kept = slice(count)
    return MaximalCorrelations(
        values[kept], (first - mean[own]) @ left @ f[:, kept], (second - mean[other]) @ right @ g[kept].T
    )


def _columns(values: Any, name: str) -> Array:
    array = numeric_array(values, name).astype(np.float64)
    if not array.ndim or not array.size or not np.isfinite(array).all():
        raise InputError(f"{name} must hold rows of finite numbers.")
    array = array.reshape(len(array), -1)
    return Splines.fit(array, _KNOTS).columns(array)
