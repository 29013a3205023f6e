"""A node's learners, blended on their own out-of-fold predictions, which costs no traffic."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import nnls

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.learners.catalogue import CHOICES, Fitted
from zerorate.learners.encoding import Encoder
from zerorate.learners.targets import targets_of
from zerorate.tables import cells
from zerorate.tables.table import Table

_ROWS_SCREENED_FOR_LEAKS = 1000


@dataclass(frozen=True)
class Ensemble:
    encoder: Encoder
    learners: tuple[Fitted, ...]
    shares: Vector
    kind: Literal["ensemble"] = "ensemble"

    def apply(self, table: Table, rows: Integers, mixing: Matrix) -> tuple[Matrix, int]:
        """The features of `rows`, and the number of cells with an unknown category."""
        inputs, unknown = self.encoder.encode(table, rows)
        columns = np.tensordot(self.shares, [learner.predict(inputs) for learner in self.learners], 1)
        return columns @ mixing, unknown


@dataclass(frozen=True)
class EnsembleFit:
    ensemble: Ensemble
    out_of_fold: Matrix
    unusable: tuple[str, ...]
    leaks: tuple[str, ...]


def fit_ensemble(
    table: Table, rows: Integers, labels: Integers, folds: Integers, learner: str, seed: int
) -> EnsembleFit:
    encoder = Encoder.fit(table, rows)
    inputs, _ = encoder.encode(table, rows)
    targets = targets_of(labels)
    if encoder.columns:
        learners, predictions = zip(
            *(fit(inputs, targets, folds, seed) for fit in CHOICES[learner]), strict=True
        )
    else:
        targets = np.zeros_like(targets)
        learners, predictions = zip(CHOICES["linear"][0](inputs, targets, folds, seed), strict=True)
    # Shares are not negative: a difference of two fits could expose what each fold left out.
    shares = nnls(np.stack([columns.ravel() for columns in predictions], axis=1), targets.ravel())[0]
    kept = np.flatnonzero(shares) if shares.any() else np.array([0])
    return EnsembleFit(
        Ensemble(encoder, tuple(learners[index] for index in kept), shares[kept]),
        np.tensordot(shares, predictions, 1),
        tuple(sorted(set(table.frame.columns) - set(encoder.columns))),
        tuple(name for name in encoder.columns if _is_label(table, name, rows, labels)),
    )


def _is_label(table: Table, name: str, rows: Integers, labels: Integers) -> bool:
    """Whether a column's values and the labels match one to one."""
    classes = int(labels.max()) + 1
    if table.column(name, rows[:_ROWS_SCREENED_FOR_LEAKS]).n_unique() > classes:
        return False
    values = cells.words(table, name, rows).rank("dense").to_numpy().astype(np.int64)
    return values.max() == classes and len(np.unique(values * classes + labels)) == classes
