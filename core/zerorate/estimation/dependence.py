"""The variance of a mean of rows that may be correlated, from the means of its blocks."""

from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Integers, Matrix, runs_of
from zerorate.testing.intervals import FEWEST_UNITS

BLOCKS = 256
FEWEST_BLOCKS = 8

_FEWEST_COSINES = 4
_MOST_CORRELATION = 0.98


@dataclass(frozen=True)
class Spread:
    """A covariance of the mean, and the degrees of freedom with which it is known."""

    covariance: Matrix
    degrees: float


def block_starts(rows: int, blocks: int, units: Integers | None, fewest: int = 0) -> Integers:
    """Even blocks, cut again where a group or run ends. If those are many, blocks hold whole ones.

    A block of under `fewest` rows joins its neighbour.
    """
    blocks = max(min(blocks, rows // fewest), 1) if fewest else blocks
    starts = even = np.unique(np.arange(blocks) * rows // blocks)
    if units is not None and blocks > 1:
        ends = runs_of(units)[0]
        whole = np.unique(ends[np.searchsorted(ends, even, "right") - 1])
        starts = np.union1d(even, ends) if len(ends) <= blocks else whole
    kept = [0]
    for start in starts[1:].tolist():
        if kept[-1] + fewest <= start <= rows - fewest:
            kept.append(start)
    return np.array(kept)


def spreads(deviations: Matrix, sizes: Integers, units: Integers | None) -> list[Spread]:
    """From each block's mean less the overall mean: over time and, if there are enough, over units."""
    shares = deviations * (sizes / sizes.sum())[:, None]
    found = [_over_time(shares, sizes)] if len(sizes) >= FEWEST_BLOCKS else []
    if units is not None and FEWEST_UNITS <= len(starts := runs_of(units)[0]) < len(sizes):
        totals = np.add.reduceat(shares, starts)
        found.append(Spread(totals.T @ totals * len(starts) / (len(starts) - 1), len(starts) - 1))
    return found


def _over_time(shares: Matrix, sizes: Integers) -> Spread:
    """The mean square of the slowest cosines in the series: the fewer, the longer its memory.

    They are scaled up by what a first-order autoregression loses at their frequencies.
    """
    if len(sizes) > 2 * BLOCKS:
        starts = block_starts(len(sizes), BLOCKS, None)
        shares, sizes = np.add.reduceat(shares, starts), np.add.reduceat(sizes, starts)
    count, even = len(sizes), shares / np.sqrt(sizes)[:, None]
    lagged = np.sum(even[1:] * even[:-1], axis=0) / np.maximum(np.sum(even**2, axis=0), 1e-300)
    memory = np.clip(
        lagged + (1 + 3 * lagged) / count, 0, _MOST_CORRELATION
    )  # less its bias in a short series
    longest = float(memory.max())
    cosines = max(int(count * (1 - longest) / (1 + longest) / (2 + 4 * longest)), _FEWEST_COSINES)
    frequencies, middles = np.pi * np.arange(1, cosines + 1), (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    losses = 1 + 2 * memory * (1 - np.cos(frequencies / count))[:, None] / (1 - memory) ** 2
    waves = np.sqrt(2 * losses) * (np.cos(np.outer(frequencies, middles)) @ shares)
    return Spread(waves.T @ waves / cosines, cosines)
