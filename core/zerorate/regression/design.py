"""The design phase of regression. The standardised label takes the place of the class indicators."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from zerorate.arrays import Matrix, Vector, blocks_of
from zerorate.ascent import Regression
from zerorate.classification.design import DESIGN_ROWS
from zerorate.classification.heads import Head
from zerorate.federation.columns import DesignRows, Gather, gather_columns
from zerorate.federation.features import Features
from zerorate.federation.nodes import Nodes
from zerorate.federation.sample import Sample
from zerorate.federation.sharing import DEFAULT_BITS, share_out, ways_to_spend
from zerorate.federation.split import UsedRows
from zerorate.federation.worth import worth_of
from zerorate.learners.linear import fit_linear
from zerorate.learners.problem import Problem
from zerorate.learners.targets import Targets
from zerorate.linalg import one_thread
from zerorate.models.columns import Dense
from zerorate.progress import announce
from zerorate.report import Report
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster


@dataclass(frozen=True)
class Regressor:
    """The center's part of a regression design. Each node sends one number."""

    features: Features
    head: Head
    held_out_rmse: float
    sample: Sample
    used: UsedRows
    report: Report
    task: Literal["regress"] = "regress"

    @property
    def stated(self) -> Report:
        return {"stated_rmse": self.held_out_rmse}

    @one_thread()
    def without(self, absent: Sequence[str]) -> "Regressor":
        sample = self.sample.without(absent, self.report["dims"])
        head, rmse = _fit_head(sample)
        return replace(
            self, features=self.features.among(sample.features), head=head, held_out_rmse=rmse, sample=sample
        )


@one_thread()
def design_regressor(
    nodes: Nodes,
    roster: Roster,
    budgets: Mapping[str, Budget],
    settings: Settings,
    gather: Gather = gather_columns,
) -> Regressor:
    rows = gather(nodes, roster, budgets, settings, DESIGN_ROWS)
    announce("Weighing the nodes")
    started = time.perf_counter()
    samples = [
        _spend(rows, roster.truth(rows.rows), budgets, total, bits) for total, bits in ways_to_spend(settings)
    ]
    (head, rmse), sample = min(((_fit_head(own), own) for own in samples), key=lambda tried: tried[0][1])
    report = rows.report | worth_of(rows, rows.weights) | {"bits": sample.bits, "stated_rmse": rmse}
    report |= {"dims": {name: int(name in sample.features) for name in nodes.names}}
    features = rows.install(nodes, dict.fromkeys(sample.features, np.ones((1, 1))))
    return Regressor(
        features, head, rmse, sample, rows.used, report | {"solve_seconds": time.perf_counter() - started}
    )


def _spend(
    rows: DesignRows, truth: Vector, budgets: Mapping[str, Budget], total: int, bits: int | None
) -> Sample:
    ones = dict.fromkeys(rows.columns, 1)
    if total:
        mean, joint = Dense(np.hstack([*rows.columns.values(), rows.targets.columns])).moments(rows.weights)
        ones = share_out(
            Regression(mean[:-1], joint[:-1, :-1], joint[:-1, -1:]), blocks_of(ones), ones, total, len(truth)
        )
    each = {name: bits or budgets[name].bits or DEFAULT_BITS for name in ones}
    return Sample({name: rows.columns[name] for name in ones}, each, truth, rows.weights, rows.folds)


def _fit_head(sample: Sample) -> tuple[Head, float]:
    """Ridge regression on the features as they arrive, and its root mean squared error over the folds."""
    received: Matrix = sample.received()
    center, targets = received.mean(axis=0), Targets(sample.truth[:, None])
    linear, out_of_fold = fit_linear(Problem(received - center, targets, sample.folds, 0))
    weights = linear.weights[:-1]
    head = Head(weights, linear.weights[-1] + sample.truth.mean() - center @ weights)
    return head, float(np.sqrt(np.mean((out_of_fold - targets.centred) ** 2)))
