"""A node's learners, blended on their own out-of-fold scores, which costs no traffic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Integers, Matrix
from zerorate.federation.folds import GAP
from zerorate.learners.blend import Blend, CrossFitted, cross_fit_blend, fit_blend
from zerorate.learners.catalogue import Fitted, learners_named, needs_shape
from zerorate.learners.encoding import Encoder
from zerorate.learners.problem import Problem
from zerorate.learners.targets import Targets, evidence
from zerorate.tables import cells
from zerorate.tables.table import Table

_ROWS_SCREENED_FOR_LEAKS = 1000


@dataclass(frozen=True)
class Ensemble:
    encoder: Encoder
    learners: tuple[Fitted, ...]
    blend: Blend
    of_classes: bool  # whether the blend's scores are log-odds, which are sent as evidence

    def scores(self, inputs: Matrix) -> Matrix:
        return self.blend.scores([learner.predict(inputs) for learner in self.learners])

    def columns(self, inputs: Matrix) -> Matrix:
        return _columns(self.scores(inputs), self.of_classes)


@dataclass(frozen=True)
class Stages:
    """The ensemble of each round, with their columns side by side."""

    ensembles: tuple[Ensemble, ...]
    kind: Literal["stages"] = "stages"

    @property
    def width(self) -> int:
        """Of one round."""
        return len(self.ensembles[0].blend.bias)

    def apply(self, table: Table, rows: Integers, mixing: Matrix) -> tuple[Matrix, int]:
        """The features of `rows`, and the number of cells with an unknown category."""
        columns, unknown = [], []
        for ensemble in self.ensembles:
            inputs, unseen = ensemble.encoder.encode(table, rows)
            columns.append(ensemble.columns(inputs))
            unknown.append(unseen)
        return np.hstack(columns) @ mixing, unknown[0]


def fit_ensemble(
    table: Table, rows: Integers, targets: Targets, folds: Integers, learner: str, seed: int
) -> tuple[Ensemble, Matrix]:
    """The ensemble, and its out-of-fold columns."""
    shape = table.shape if needs_shape(learner) else None
    encoder = Encoder.fit(table, rows) if shape is None else Encoder.of_grid(table, rows)
    problem = Problem(encoder.encode(table, rows)[0], targets, folds, seed, shape)
    fits = learners_named(learner if encoder.columns else "linear", *problem.inputs.shape)
    learners, scores = zip(*(fit(problem) for fit in fits), strict=True)
    found, of_classes = cross_fit_blend(scores, targets, folds, signed=False), targets.labels is not None
    held, nothing = np.flatnonzero(folds != GAP), np.zeros(targets.columns.shape)
    constant = fit_blend([nothing], targets, signed=False)
    if targets.losses(found.scores)[0][held].sum() >= targets.losses(nothing + constant.bias)[0][held].sum():
        # Nothing was learned. What is left would only tell the folds apart.
        found = CrossFitted(constant, nothing, nothing + constant.bias)
    kept = np.flatnonzero(found.blend.shares.any(axis=1)).tolist() or [0]
    blend = Blend(found.blend.shares[kept], found.blend.bias)
    return Ensemble(encoder, tuple(learners[k] for k in kept), blend, of_classes), _columns(
        found.scores, of_classes
    )


def _columns(scores: Matrix, of_classes: bool) -> Matrix:
    return evidence(scores) if of_classes else scores


def leaking_columns(table: Table, names: Sequence[str], rows: Integers, targets: Targets) -> tuple[str, ...]:
    """Columns that are the label under another name."""
    if targets.labels is not None:
        return tuple(name for name in names if _matches_one_to_one(table, name, rows, targets.labels))
    sample = rows[:_ROWS_SCREENED_FOR_LEAKS]
    numeric = [name for name in names if cells.holds_numbers(table, name, rows)]
    values, target = (
        np.nan_to_num(cells.numbers(table, numeric, sample)),
        targets.where(np.arange(len(sample))).centred[:, 0],
    )
    values -= values.mean(axis=0)
    close = (target @ values) ** 2 > 0.999 * (target @ target) * (values**2).sum(axis=0)
    return tuple(name for name, leaks in zip(numeric, close, strict=True) if leaks)


def _matches_one_to_one(table: Table, name: str, rows: Integers, labels: Integers) -> bool:
    classes = int(labels.max()) + 1
    if table.column(name, rows[:_ROWS_SCREENED_FOR_LEAKS]).n_unique() > classes:
        return False
    values = cells.words(table, name, rows).rank("dense").to_numpy().astype(np.int64)
    return values.max() == classes and len(np.unique(values * classes + labels)) == classes
