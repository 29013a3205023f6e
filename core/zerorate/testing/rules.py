"""Rules that turn the means of consecutive blocks into decisions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Integers, Mask, Matrix, Vector, runs_of
from zerorate.models.rows import RowLaw
from zerorate.testing.divergence import rates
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
        divergences = np.column_stack([rates(law, types) for law in self.laws])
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

    def look(self, sums: Matrix, rows: Vector, _: Vector) -> tuple[Integers, Vector, Matrix]:
        """The choice and the statistic at each of these running totals. It keeps nothing between looks."""
        count = self.evidence.count
        evidence = (sums @ self.evidence.weights.reshape(-1, count**2)).reshape(-1, count, count)
        evidence += rows[:, None, None] * self.evidence.offsets
        stopped: Mask = np.all(evidence >= self.thresholds * (1 - np.eye(count)), axis=2)
        choices = np.where(stopped.any(axis=1), stopped.argmax(axis=1), UNDECIDED)
        if count == 2:
            return choices, evidence[:, 1, 0], np.zeros((len(rows), 1))
        leaders = np.where(choices == UNDECIDED, evidence.sum(axis=2).argmax(axis=1), choices)
        leads = evidence[np.arange(len(rows)), leaders] + np.where(np.eye(count), np.inf, 0)[leaders]
        return choices, leads.min(axis=1), np.zeros((len(rows), 1))


@dataclass(frozen=True)
class Cusum:
    """W_j ← max(0, W_j + evidence for j against H0), with an alarm when any W_j reaches the threshold."""

    evidence: Margins
    threshold: float
    kind: Literal["cusum"] = "cusum"

    def look(self, sums: Matrix, rows: Vector, lowest: Vector) -> tuple[Integers, Vector, Matrix]:
        """W is the running evidence less its lowest value so far, which is kept between looks."""
        evidence = sums @ self.evidence.weights[:, 1:, 0] + np.outer(rows, self.evidence.offsets[1:, 0])
        lowest = np.minimum(np.minimum.accumulate(evidence), lowest)
        risen = evidence - lowest
        heights = risen.max(axis=1)
        return np.where(heights >= self.threshold, 1 + risen.argmax(axis=1), UNDECIDED), heights, lowest


Rule = Fixed | Types | Sequential | Cusum


class Watch:
    """A rule that stops by itself, and starts afresh after each decision. Blocks may come a few at a time."""

    def __init__(self, rule: Sequential | Cusum) -> None:
        self._rule = rule
        self._restart()

    def _restart(self) -> None:
        self._totals, self._lowest = np.zeros(len(self._rule.evidence.weights) + 1), np.zeros(1)

    def advance(self, means: Matrix, sizes: Integers) -> tuple[Integers, Vector]:
        """After each block: the choice, or UNDECIDED, and the statistic."""
        steps = np.column_stack([means * sizes[:, None], sizes])
        choices, statistics = np.full(len(steps), UNDECIDED), np.zeros(len(steps))
        start, size = 0, _FIRST_WINDOW
        while start < len(steps):
            totals = np.cumsum(np.vstack([self._totals, steps[start : start + size]]), axis=0)[1:]
            chosen, found, lowest = self._rule.look(totals[:, :-1], totals[:, -1], self._lowest)
            stops = np.flatnonzero(chosen != UNDECIDED)
            seen = int(stops[0]) + 1 if len(stops) else len(chosen)
            choices[start : start + seen], statistics[start : start + seen] = chosen[:seen], found[:seen]
            start, size = (
                start + seen,
                min(2 * size, _MOST_VALUES_IN_A_WINDOW // self._rule.evidence.count**2),
            )
            self._totals, self._lowest = totals[-1], lowest[-1]
            if len(stops):
                self._restart()
                size = _FIRST_WINDOW
        return choices, statistics


def apply_rule(rule: Rule, means: Matrix, sizes: Integers, streams: Integers, rows: int) -> Decisions:
    """Run a rule over blocks of `sizes` rows, `rows` when full. No decision spans two streams."""
    if isinstance(rule, Fixed | Types):
        blocks = np.arange(len(means))
        return Decisions(blocks, blocks, *rule.decide(means), sizes < rows)
    starts, lengths = runs_of(streams)
    parts = [Watch(rule).advance(means[own], sizes[own]) for own in map(slice, starts, starts + lengths)]
    choices, statistics = map(np.concatenate, zip(*parts, strict=True))
    last = np.union1d(np.flatnonzero(choices != UNDECIDED), starts + lengths - 1)
    choices = np.maximum(choices[last], 0) if isinstance(rule, Cusum) else choices[last]  # no alarm is H0
    return Decisions(np.append(0, last[:-1] + 1), last, choices, statistics[last], choices == UNDECIDED)
