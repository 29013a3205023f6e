"""Rules that turn the means of consecutive blocks into decisions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector, runs_of
from zerorate.models.rows import RowLaw
from zerorate.testing.divergence import rate
from zerorate.testing.margins import Margins

UNDECIDED = -1

_FIRST_WINDOW = 64  # blocks looked at in one step; it doubles while nothing is decided
_MOST_VALUES_IN_A_WINDOW = 1 << 20


@dataclass(frozen=True)
class Decisions:
    """Decision i rests on blocks first[i] to last[i]. If `cut[i]`, its stream ended too soon."""

    first: Integers
    last: Integers
    choices: Integers
    statistics: Vector
    cut: Integers


@dataclass(frozen=True)
class Fixed:
    """One decision for each batch."""

    margins: Margins
    kind: Literal["fixed"] = "fixed"

    def decide(self, means: Matrix) -> tuple[Integers, Vector]:
        return self.margins.decide(means)


@dataclass(frozen=True)
class Types:
    """The hypothesis of least divergence from the nodes' types: (23) of Xu and Huang."""

    laws: tuple[RowLaw, ...]
    kind: Literal["types"] = "types"

    def decide(self, means: Matrix) -> tuple[Integers, Vector]:
        """The statistic is D_0* − D_1* or, among more, the lead of the choice. Ties go to the earlier."""
        types, which = np.unique(means, axis=0, return_inverse=True)
        divergences = np.array([[rate(law, mean)[0] for law in self.laws] for mean in types])
        divergences = np.minimum(divergences, 1e6)[which]
        choices = (divergences * (1 + 1e-8 * np.arange(len(self.laws)))).argmin(axis=1)
        if len(self.laws) == 2:
            return choices, divergences[:, 0] - divergences[:, 1]
        return choices, np.diff(np.sort(divergences)[:, :2])[:, 0]


@dataclass(frozen=True)
class Sequential:
    """Stop for i once its evidence against every j, summed over rows, reaches thresholds[j].

    `evidence` is scaled so that exp(evidence against j) has mean at most 1 under j. By Ville's
    inequality it then ever reaches the threshold with probability at most exp(−thresholds[j]).
    """

    evidence: Margins
    thresholds: Vector
    kind: Literal["sequential"] = "sequential"

    def watch(self, totals: Matrix, rows: Vector, start: int, stop: int) -> tuple[int, int, float]:
        """The block at which a test begun at `start` stops, its choice and its statistic."""
        count = self.evidence.count
        weights, needed = self.evidence.weights.reshape(-1, count**2), self.thresholds * (1 - np.eye(count))
        for window in _windows(start, stop, count**2):
            evidence = ((totals[window] - totals[start]) @ weights).reshape(-1, count, count)
            evidence += (rows[window] - rows[start])[:, None, None] * self.evidence.offsets
            stopped = (evidence >= needed).all(axis=2)
            index, choice = divmod(int(stopped.argmax()), count)
            if stopped[index, choice]:
                return window.start + index, choice, _lead(evidence[index], choice)
        return stop, UNDECIDED, _lead(evidence[-1], int(evidence[-1].sum(axis=1).argmax()))


@dataclass(frozen=True)
class Cusum:
    """W_j ← max(0, W_j + evidence for j against H0), with an alarm when any W_j reaches the threshold."""

    evidence: Margins
    threshold: float
    kind: Literal["cusum"] = "cusum"

    def watch(self, totals: Matrix, rows: Vector, start: int, stop: int) -> tuple[int, int, float]:
        """W is the running sum less its lowest value so far. With no alarm the choice is H0."""
        weights, offsets = self.evidence.weights[:, 1:, 0], self.evidence.offsets[1:, 0]
        lowest = np.zeros((1, len(offsets)))
        for window in _windows(start, stop, len(offsets)):
            sums = (totals[window] - totals[start]) @ weights + np.outer(rows[window] - rows[start], offsets)
            lowest = np.minimum(np.minimum.accumulate(sums), lowest[-1])
            heights = sums - lowest
            index = int((heights >= self.threshold).argmax()) // len(offsets)
            if heights[index].max() >= self.threshold:
                return window.start + index, 1 + int(heights[index].argmax()), float(heights[index].max())
        return stop, 0, float(heights[-1].max())


Rule = Fixed | Types | Sequential | Cusum


def apply_rule(rule: Rule, means: Matrix, sizes: Integers, streams: Integers, rows: int) -> Decisions:
    """Run a rule over blocks of `sizes` rows, `rows` when full. No decision spans two streams."""
    if isinstance(rule, Fixed | Types):
        blocks = np.arange(len(means))
        return Decisions(blocks, blocks, *rule.decide(means), sizes < rows)
    totals = np.cumsum(np.vstack([np.zeros(means.shape[1]), means * sizes[:, None]]), axis=0)
    counts = np.cumsum(np.append(0.0, sizes))
    found = list(_watch_streams(lambda start, stop: rule.watch(totals, counts, start, stop), streams))
    first, end, choices, statistics = map(np.array, zip(*found, strict=True))
    return Decisions(first, end - 1, choices, statistics, choices == UNDECIDED)


def _watch_streams(
    watch: Callable[[int, int], tuple[int, int, float]], streams: Integers
) -> Iterator[tuple[int, int, int, float]]:
    """Start afresh after each decision."""
    for start, length in zip(*(part.tolist() for part in runs_of(streams)), strict=True):
        stop = start + length
        while start < stop:
            end, choice, statistic = watch(start, stop)
            yield start, end, choice, statistic
            start = end


def _windows(start: int, stop: int, width: int) -> Iterator[slice]:
    """Cover the running totals after blocks `start` to `stop − 1`."""
    size, start = _FIRST_WINDOW, start + 1
    while start <= stop:
        yield slice(start, min(start + size, stop + 1))
        start += size
        size = min(2 * size, _MOST_VALUES_IN_A_WINDOW // width)


def _lead(evidence: Matrix, choice: int) -> float:
    return float(evidence[1, 0] if len(evidence) == 2 else np.delete(evidence[choice], choice).min())
