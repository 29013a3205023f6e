"""The mean of a batch of rows from finitely many values: listed by types, or drawn."""

import math

import numpy as np
from scipy.special import betainc, gammaln

from zerorate.arrays import Integers, Matrix, Vector, chunks

_MOST_TYPES_IN_A_TAIL = 1_000_000
_MOST_DRAWN_ONE_BY_ONE = 256  # rows in a batch, or values that a row can take
_BINS = 128
_VALUES_AT_A_TIME = 1 << 22


def _few_types(rows: int, values: int, most: int) -> bool:
    return min(rows, values - 1) < 64 and math.comb(rows + values - 1, min(rows, values - 1)) <= most


def _allot(values: Matrix, weights: Vector, rows: int) -> tuple[Matrix, Vector, Integers]:
    """Every way to give some rows to these values: their sum, the log weight so far, and the rows left."""
    sums, logs, left = np.zeros((1, values.shape[1])), np.array([gammaln(rows + 1)]), np.array([rows])
    finished = []
    for value, weight in zip(values, weights, strict=True):
        parent = np.repeat(np.arange(len(left)), left + 1)
        taken = np.arange(len(parent)) - (np.cumsum(left + 1) - left - 1)[parent]
        counts = np.arange(rows + 1)
        sums = sums[parent] + taken[:, None] * value
        logs = logs[parent] + (counts * math.log(weight) - gammaln(counts + 1))[taken]
        left = left[parent] - taken
        done = left == 0
        finished.append((sums[done], logs[done], left[done]))
        sums, logs, left = sums[~done], logs[~done], left[~done]
    sums, logs, left = map(np.concatenate, zip(*finished, (sums, logs, left), strict=True))
    return sums, logs - gammaln(left + 1), left


def all_means(values: Matrix, weights: Vector, rows: int, most: int) -> tuple[Matrix, Vector] | None:
    """The mean and the log probability of each type."""
    if not _few_types(rows, len(values), most):
        return None
    if rows == 1:
        return values, np.log(weights)
    sums, logs, left = _allot(values[:-1], weights[:-1], rows)
    return (sums + left[:, None] * values[-1]) / rows, logs + left * math.log(weights[-1])


def tail(values: Vector, weights: Vector, threshold: float, rows: int) -> float | None:
    """P(mean > threshold). Rows that take the two extreme values are summed as one binomial tail."""
    low, high = values.min(), values.max()
    if not low <= threshold < high:
        return float(threshold < low)
    if rows == 1:
        return float(weights[values > threshold].sum())
    inner = (values > low) & (values < high)
    if not _few_types(rows, int(inner.sum()) + 1, _MOST_TYPES_IN_A_TAIL):
        return None
    sums, logs, left = _allot(values[inner, None], weights[inner], rows)
    at_high, at_either = weights[values == high].sum(), weights[~inner].sum()
    needed = np.floor((rows * threshold - sums[:, 0] - left * low) / (high - low)) + 1
    between = (needed > 0) & (needed <= left)
    chance = (needed <= 0).astype(np.float64)
    chance[between] = betainc(needed[between], (left - needed + 1)[between], at_high / at_either)
    return min(1.0, float(np.exp(logs + left * math.log(at_either)) @ chance))


def draw_means(
    values: Matrix, weights: Vector, along: Vector, rows: int, count: int, generator: np.random.Generator
) -> Matrix:
    """Exact draws, unless both rows and values are many. Values are then binned by `along`."""
    if len(values) <= min(rows, _MOST_DRAWN_ONE_BY_ONE):
        return generator.multinomial(rows, weights / weights.sum(), count) @ values / rows
    if rows > _MOST_DRAWN_ONE_BY_ONE:
        return _draw_binned(values, weights, along, rows, count, generator)
    means = np.empty((count, values.shape[1]))
    for chunk in chunks(count, _VALUES_AT_A_TIME // (rows * values.shape[1])):
        size = chunk.stop - chunk.start
        picks = np.repeat(np.arange(len(values)), generator.multinomial(size * rows, weights / weights.sum()))
        means[chunk] = values[generator.permutation(picks).reshape(size, rows)].mean(axis=1)
    return means


def _draw_binned(
    values: Matrix, weights: Vector, along: Vector, rows: int, count: int, generator: np.random.Generator
) -> Matrix:
    """Draw the count in each bin exactly, and the spread within the bins as a Gaussian."""
    position = values @ (along if along.any() else np.ones(len(along)))
    center = weights @ position
    position = np.arcsinh((position - center) / (math.sqrt(weights @ (position - center) ** 2) or 1))
    bins = ((position - position.min()) * (_BINS - 1) / (np.ptp(position) or 1)).astype(np.int64)
    masses = np.bincount(bins, weights)
    totals: Matrix = np.column_stack([np.bincount(bins, weights * column) for column in values.T])
    centers = totals / np.where(masses > 0, masses, 1)[:, None]
    residuals = (values - centers[bins]) * np.sqrt(weights)[:, None]
    spread = generator.multivariate_normal(
        np.zeros(values.shape[1]), residuals.T @ residuals / rows, count, check_valid="ignore"
    )
    return generator.multinomial(rows, masses / masses.sum(), count) @ centers / rows + spread
