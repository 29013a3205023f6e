"""Plans for real rows. Every stated error is measured on held-out batches of consecutive rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Array, Integers, Matrix, blocks_of, runs_of
from zerorate.classification.heads import choose_penalty
from zerorate.classification.mixing import votes_of
from zerorate.errors import InputError, listing
from zerorate.progress import announce
from zerorate.quantise import Quantiser, fit_each, round_each
from zerorate.report import Report
from zerorate.studies.settings import Settings
from zerorate.testing.batches import Batches
from zerorate.testing.intervals import FEWEST_UNITS, Clusters
from zerorate.testing.plan import Plan, target_errors, target_false_alarm
from zerorate.testing.rates import Rounding
from zerorate.testing.rules import Decisions, Rule
from zerorate.testing.scoring import Truth, score, score_alarms
from zerorate.testing.windows import Stretches, fit_rule

DEFAULT_ROWS = 16
DEFAULT_BLOCK = 4

_FEWEST_BATCHES = 5  # of a class, for its error to be stated
_ALARMS_FOR_A_THRESHOLD = 2  # the held-out batches of H0 must be enough to expect this many


@dataclass(frozen=True)
class HeldOutRows:
    """The nodes' out-of-fold columns for the design rows, in batch order."""

    hypotheses: tuple[str, ...]
    columns: Matrix
    labels: Integers
    folds: Integers
    stretches: Integers
    clusters: Clusters | None
    unit: str  # what the clusters are, in words
    mixing: dict[str, Matrix]
    fold_mixing: dict[int, dict[str, Matrix]]  # found without that fold
    kind: Literal["data"] = "data"

    def plan(self, settings: Settings, bits: dict[str, int]) -> Plan:
        if settings.rule == "types":
            raise InputError("--rule types counts symbols, so it needs a model that is a table.")
        watching = settings.rule in ("sequential", "cusum")
        if settings.rows is None and settings.error is not None and not watching:
            return self._smallest_sufficient(settings, bits)
        rows = settings.rows or min(DEFAULT_BLOCK if watching else DEFAULT_ROWS, self._longest)
        return self._plan_at(rows, settings, bits)

    @property
    def _longest(self) -> int:
        """The largest batch of which every class has some, in two folds."""
        starts, lengths = runs_of(self.stretches)
        longest = np.zeros((len(self.hypotheses), self.folds.max() + 2), dtype=np.int64)
        np.maximum.at(longest, (self.labels[starts], self.folds[starts]), lengths)
        return max(int(np.sort(longest)[:, -2].min()), 1)

    def _smallest_sufficient(self, settings: Settings, bits: dict[str, int]) -> Plan:
        """The first of 1, 2, 4 … rows at which every error's interval lies under its target."""
        targets, best = target_errors(settings, len(self.hypotheses)), (1.0, 0)
        for power in range(self._longest.bit_length()):
            plan = self._plan_at(2**power, settings, bits)
            highs = [1.0 if ends is None else ends[1] for ends in plan.report["stated_error_intervals"]]
            if all(high <= target for high, target in zip(highs[1:], targets[1:], strict=True)) and (
                settings.false_alarm is not None or highs[0] <= targets[0]
            ):
                return replace(
                    plan, report=plan.report | {"target_errors": targets, "rows_needed": plan.rows}
                )
            best = min(best, (max(highs), plan.rows))
        shown = (
            f"the least that they support is {best[0]:.2g}, at {best[1]} rows"
            if best[1]
            else "they support no figure"
        )
        raise InputError(
            f"The held-out rows cannot show an error of {settings.error:g} at any batch size ({shown}); "
            "add recordings, raise --error, or give --rows instead."
        )

    def _plan_at(self, rows: int, settings: Settings, bits: dict[str, int]) -> Plan:
        announce(f"Measuring errors on held-out batches of {rows:,} rows")
        fitted = min(rows, self._longest)
        if settings.false_alarm is not None and settings.rule in (None, "fixed"):
            self._require_threshold_support(rows, settings.false_alarm)
        data = self._features(self.mixing)
        examples, starts = data.examples(fitted)
        penalty, _ = choose_penalty(examples, self.folds[starts], self._votes(self.mixing), {})

        def fit(data: Stretches, mixing: dict[str, Matrix]) -> tuple[Rule, dict[str, Quantiser], Rounding]:
            blocks = blocks_of({name: matrix.shape[1] for name, matrix in mixing.items()})
            quantisers = fit_each(data.examples(fitted)[0].features, blocks, bits)
            rounding = partial(round_each, blocks=blocks, quantisers=quantisers)
            return (
                fit_rule(data, fitted, self._votes(mixing), penalty, rounding, settings),
                quantisers,
                rounding,
            )

        batches, parts = data.batches(rows), []
        for fold, mixing in self.fold_mixing.items():
            features = self._features(mixing)
            rule, _, rounding = fit(features.where(self.folds != fold), mixing)
            decisions = features.where(self.folds == fold).decide(rule, rows, rounding)
            blocks = np.flatnonzero(self.folds[batches.starts] == fold)
            parts.append(
                (
                    blocks[decisions.first],
                    blocks[decisions.last],
                    decisions.choices,
                    decisions.statistics,
                    decisions.cut,
                )
            )
        rule, quantisers, _ = fit(data, self.mixing)
        held_out = Decisions(*map(np.concatenate, zip(*parts, strict=True)))
        return Plan(rows, rule, quantisers, self._stated(held_out, batches, settings))

    def _features(self, mixing: dict[str, Matrix]) -> Stretches:
        features = self.columns.astype(np.float64) @ block_diag(*mixing.values())
        return Stretches(features, self.labels, self.stretches, len(self.hypotheses))

    def _votes(self, mixing: dict[str, Matrix]) -> Array:
        return np.tile([-0.5, 0.5], (1, len(mixing), 1)) if len(self.hypotheses) == 2 else votes_of(mixing)

    def _require_threshold_support(self, rows: int, false_alarm: float) -> None:
        starts, lengths = runs_of(self.stretches)
        count = int((lengths // rows)[self.labels[starts] == 0].sum())
        if count * false_alarm < _ALARMS_FOR_A_THRESHOLD:
            raise InputError(
                f"A threshold for a false-alarm rate of {false_alarm:g} needs "
                f"{np.ceil(_ALARMS_FOR_A_THRESHOLD / false_alarm):,.0f} held-out batches "
                f"of {self.hypotheses[0]!r}, "
                f"and there are {count:,}; raise --false-alarm, lower --rows, or add rows."
            )

    def _stated(self, decisions: Decisions, batches: Batches, settings: Settings) -> Report:
        """A figure is stated only with its interval. What was measured is kept beside it, to be explained."""
        clusters = self.clusters and self.clusters.at(batches.starts)
        truth = Truth(self.labels[batches.starts], clusters, len(self.hypotheses))
        if settings.rule == "cusum":
            return self._stated_alarms(score_alarms(decisions, batches, truth), settings)
        measured = score(decisions, batches, truth)
        few = [count < _FEWEST_BATCHES for count in measured["scored"]]
        alike = [
            ends is None and not scarce for ends, scarce in zip(measured["error_intervals"], few, strict=True)
        ]
        stated = [not (scarce or same) for scarce, same in zip(few, alike, strict=True)]
        notes = self._no_figure(
            few, f"fewer than {_FEWEST_BATCHES} held-out decisions were made on such rows"
        )
        notes += self._no_figure(alike, self._too_alike)
        report: Report = {
            "stated_errors": _kept(measured["errors"], stated),
            "stated_error_intervals": _kept(measured["error_intervals"], stated),
            "stated_mean_error": measured["mean_error"] if all(stated) else None,
            "stated_mean_error_interval": measured["mean_error_interval"] if all(stated) else None,
            "stated_by": self._method,
            "held_out": measured,
        }
        if settings.rule == "sequential" or settings.error or settings.false_alarm:
            targets = target_errors(settings, len(self.hypotheses))
            aimed = targets if settings.rule == "sequential" or settings.error else targets[:1]
            notes += _unproven(report["stated_error_intervals"], aimed)
        return report | {"notes": notes}

    def _stated_alarms(self, measured: Report, settings: Settings) -> Report:
        interval = measured["false_alarm_interval"]
        unstated = [index == 0 and interval is None for index in range(len(self.hypotheses))]
        return {
            "stated_false_alarm_rate": interval and measured["false_alarm_rate"],
            "stated_false_alarm_interval": interval,
            "stated_by": self._method,
            "held_out": measured,
            "notes": self._no_figure(unstated, self._too_alike)
            + _unproven([interval], [target_false_alarm(settings)]),
        }

    @property
    def _method(self) -> str:
        if self.clusters is None:
            return "held-out batches drawn from each class"
        return f"held-out batches, with intervals over {self.unit}"

    @property
    def _too_alike(self) -> str:
        return (
            f"the training rows of such a label come from fewer than {FEWEST_UNITS} separate {self.unit}, "
            "which cannot show how much new ones differ"
        )

    def _no_figure(self, affected: Sequence[bool], reason: str) -> list[str]:
        names = [name for name, flag in zip(self.hypotheses, affected, strict=True) if flag]
        return [f"No error rate is stated for {listing(names)}: {reason}."] if names else []


def _kept(values: Sequence[object], flags: Sequence[bool]) -> list[object]:
    return [value if flag else None for value, flag in zip(values, flags, strict=True)]


def _unproven(intervals: Sequence[list[float] | None], targets: Sequence[float]) -> list[str]:
    if all(ends is not None and ends[1] <= target for ends, target in zip(intervals, targets, strict=False)):
        return []
    return [
        "The rule aims at the target rate, but the held-out rows do not show that it meets it; "
        "rely only on a rate that is stated."
    ]
