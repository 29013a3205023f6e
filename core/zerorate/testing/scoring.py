"""Decisions against the truth. Held-out design rows, test rows and trials are all scored here."""

from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Integers, runs_of
from zerorate.report import Report
from zerorate.testing.batches import Batches, common_label
from zerorate.testing.intervals import Clusters, rate_and_interval
from zerorate.testing.rules import UNDECIDED, Decisions


@dataclass(frozen=True)
class Truth:
    """For each block: its label, which is negative if mixed or unknown, and what it is correlated with."""

    labels: Integers
    clusters: Clusters | None
    hypotheses: int


def score(decisions: Decisions, batches: Batches, truth: Truth) -> Report:
    """The errors of complete decisions on rows of one label, and the share of rows left undecided."""
    labels = common_label(truth.labels, decisions.first, decisions.last)
    scored = np.flatnonzero((labels >= 0) & (labels < truth.hypotheses) & ~decisions.cut)
    rows = (batches.starts + batches.sizes)[decisions.last] - batches.starts[decisions.first]
    undecided = [
        float(np.average(decisions.choices[own] == UNDECIDED, weights=rows[own])) if own.any() else None
        for own in labels == np.arange(truth.hypotheses)[:, None]
    ]
    labels, wrong, rows = labels[scored], (decisions.choices != labels)[scored], rows[scored]
    clusters = truth.clusters and truth.clusters.at(decisions.first[scored])
    errors, intervals = zip(
        *(_rate(wrong, labels, clusters, labels == label) for label in range(truth.hypotheses)), strict=True
    )
    mean_error, mean_interval = _rate(wrong, labels, clusters, labels >= 0)
    return {
        "errors": list(errors),
        "error_intervals": list(intervals),
        "mean_error": mean_error,
        "mean_error_interval": mean_interval,
        "unit_errors": None if clusters is None else _by_unit(wrong, clusters.units),
        "scored": np.bincount(labels, minlength=truth.hypotheses).tolist(),
        "undecided": undecided,
        "mean_rows": float(rows.mean()) if len(rows) else None,
    }


def score_alarms(decisions: Decisions, batches: Batches, truth: Truth) -> Report:
    """False alarms for each block of H0, and the rows from the start of each change to its first alarm."""
    alarmed = np.zeros(len(truth.labels), dtype=np.int64)
    alarmed[decisions.last] = decisions.choices
    rate, interval = _rate(alarmed > 0, truth.labels, truth.clusters, truth.labels == 0)
    starts, lengths = runs_of(truth.labels, batches.streams)
    starts, lengths = (part[truth.labels[starts] > 0] for part in (starts, lengths))
    alarms = np.append(np.flatnonzero(alarmed), len(alarmed))
    firsts = alarms[np.searchsorted(alarms, starts)]
    caught = firsts < starts + lengths
    delays = (batches.starts + batches.sizes)[firsts[caught]] - batches.starts[starts[caught]]
    return {
        "false_alarms": int(np.count_nonzero(alarmed[truth.labels == 0])),
        "false_alarm_rate": rate,
        "false_alarm_interval": interval,
        "changes": len(starts),
        "changes_detected": int(caught.sum()),
        "changes_identified": int(np.sum(alarmed[firsts[caught]] == truth.labels[starts[caught]])),
        "mean_delay": float(delays.mean()) if caught.any() else None,
    }


def _rate(
    wrong: Integers, labels: Integers, clusters: Clusters | None, chosen: Integers
) -> tuple[float | None, list[float] | None]:
    if not chosen.any():
        return None, None
    return rate_and_interval(
        wrong[chosen].astype(np.float64), labels[chosen], clusters and clusters.at(chosen)
    )


def _by_unit(wrong: Integers, units: Integers) -> list[float]:
    """The share of wrong decisions in each group, run or block of time, from least to greatest."""
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    return np.sort(np.bincount(units, wrong) / sizes).tolist()
