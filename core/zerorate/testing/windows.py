"""Fitting a rule to the means of consecutive rows, so that its thresholds allow for their correlation."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zerorate.arrays import Array, Integers, Matrix, runs_of
from zerorate.classification.heads import Examples, fit_softmax
from zerorate.studies.settings import Settings
from zerorate.testing.batches import Batches
from zerorate.testing.margins import Margins
from zerorate.testing.plan import target_false_alarm, watching_rule
from zerorate.testing.rates import Rounding
from zerorate.testing.rules import Cusum, Decisions, Fixed, Rule, apply_rule

_WINDOWS_FITTED = 4000
_FEWEST_WINDOWS_OF_A_CLASS = 200
_LONGER_STEP = 1.25


@dataclass(frozen=True)
class Stretches:
    """Features of rows in their order. A stretch is unbroken, and has one label."""

    features: Matrix
    labels: Integers
    stretches: Integers
    classes: int

    def where(self, rows: Integers) -> "Stretches":
        return Stretches(self.features[rows], self.labels[rows], self.stretches[rows], self.classes)

    @cached_property
    def _totals(self) -> Matrix:
        return np.cumsum(np.vstack([np.zeros(self.features.shape[1]), self.features]), axis=0)

    def means(self, starts: Integers, sizes: Integers | int) -> Matrix:
        return (self._totals[np.add(starts, sizes)] - self._totals[starts]) / np.reshape(sizes, (-1, 1))

    def starts(self, rows: int, label: int) -> Integers:
        """Where a window of `rows` rows of one class can begin."""
        room = max(len(self.labels) - rows + 1, 0)
        return np.flatnonzero(
            (self.stretches[:room] == self.stretches[rows - 1 :]) & (self.labels[:room] == label)
        )

    def examples(self, rows: int) -> tuple[Examples, Integers]:
        """Evenly spaced windows, with the classes weighted equally; and where each begins."""
        most = max(_WINDOWS_FITTED // self.classes, _FEWEST_WINDOWS_OF_A_CLASS)
        found = [self.starts(rows, label) for label in range(self.classes)]
        starts = np.concatenate([own[:: len(own) // most + 1] for own in found])
        labels = self.labels[starts]
        return Examples(
            self.means(starts, rows), labels, 1 / np.bincount(labels)[labels], self.classes
        ), starts

    def batches(self, rows: int) -> Batches:
        return Batches.cut(runs_of(self.stretches)[1], rows)

    def decide(self, rule: Rule, rows: int, rounding: Rounding) -> Decisions:
        batches = self.batches(rows)
        return apply_rule(
            rule, rounding(self.means(batches.starts, batches.sizes)), batches.sizes, batches.streams, rows
        )


def fit_rule(
    data: Stretches, rows: int, votes: Array, penalty: float, rounding: Rounding, settings: Settings
) -> Rule:
    """Margins from a softmax on window means. For two hypotheses it is drawn toward Σu_k ≷ a threshold."""
    examples, _ = data.examples(rows)
    head = fit_softmax(replace(examples, features=rounding(examples.features)), penalty, votes)
    margins = Margins.of_scores(head.weights, head.bias)
    if settings.rule in ("sequential", "cusum"):
        rule = watching_rule(margins, _scales(data, margins, rows, rounding), settings)
        return _quietened(rule, data, rows, rounding, settings) if isinstance(rule, Cusum) else rule
    if settings.false_alarm is not None and len(starts := data.starts(rows, 0)):
        statistics = -margins.least(rounding(data.means(starts, rows)))[:, 0]
        # One batch's worth of windows is kept in hand, as a conformal threshold keeps one score.
        level = min(1.0, (1 - settings.false_alarm) * (1 + rows / len(starts)))
        margins = margins.favouring_null(
            np.nextafter(np.quantile(statistics, level, method="higher"), math.inf)
        )
    return Fixed(margins)


def _scales(data: Stretches, margins: Margins, rows: int, rounding: Rounding) -> Matrix:
    """2·|drift| / variance of each margin under its rival: where E[exp(a·S)] = 1 for a Gaussian walk.

    The variance is the long-run one: the largest over windows of 1, 2, 4 … blocks.
    """
    scales = np.zeros((margins.count,) * 2)
    for label in range(margins.count):
        weights, offsets = margins.weights[:, :, label], margins.offsets[:, label]
        if not len(starts := data.starts(rows, label)):
            continue
        blocks = np.zeros((len(data.labels), margins.count))
        blocks[starts] = rounding(data.means(starts, rows)) @ weights + offsets
        drift, variance, length = blocks[starts].mean(axis=0), np.zeros(margins.count), rows
        while 4 * len(longer := data.starts(length, label)) >= len(starts):
            variance = np.maximum(variance, length * np.mean((blocks[longer] - drift) ** 2, axis=0))
            blocks[:-length] = (blocks[:-length] + blocks[length:]) / 2
            length *= 2
        scales[:, label] = 2 * np.maximum(-drift, 0) / np.maximum(variance, 1e-6 * drift**2 + 1e-300)
    return scales


def _quietened(rule: Cusum, data: Stretches, rows: int, rounding: Rounding, settings: Settings) -> Cusum:
    """Raise the threshold until these rows of H0 give no more alarms than are allowed."""
    quiet = data.where(data.labels == 0)
    allowed = target_false_alarm(settings) * len(quiet.labels) / rows
    while len(quiet.labels) and np.count_nonzero(quiet.decide(rule, rows, rounding).choices) > allowed:
        rule = replace(rule, threshold=rule.threshold * _LONGER_STEP)
    return rule
