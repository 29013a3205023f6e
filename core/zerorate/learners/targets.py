"""What a learner fits: classes or numbers, as columns, with the loss of a score for each column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit, log_softmax

from zerorate.arrays import Integers, Matrix, Vector

_FLOOR = 0.005  # probabilities under this are all alike: one node must not veto a class
_NATS_IN_A_UNIT = 5.0


@dataclass(frozen=True)
class Targets:
    """Numbers; or an indicator for each class, and for two classes for the second alone."""

    columns: Matrix
    labels: Integers | None = None

    @classmethod
    def of_classes(cls, labels: Integers, classes: int) -> Self:
        kept = np.arange(classes - target_count(classes), classes)
        return cls((labels[:, None] == kept).astype(np.float64), labels)

    @property
    def centred(self) -> Matrix:
        return self.columns - self.columns.mean(axis=0)

    def where(self, rows: Integers) -> "Targets":
        return Targets(self.columns[rows], None if self.labels is None else self.labels[rows])

    def losses(self, scores: Matrix) -> tuple[Vector, Matrix]:
        """Each row's log loss or half squared error, and what the scores leave unexplained."""
        if self.labels is None:
            return ((self.columns - scores) ** 2).sum(axis=1) / 2, self.columns - scores
        logs = log_probabilities(scores)
        return -logs[np.arange(len(logs)), self.labels], self.columns - np.exp(logs[:, -scores.shape[1] :])


def target_count(classes: int) -> int:
    return 1 if classes == 2 else classes


def log_probabilities(scores: Matrix) -> Matrix:
    """One score is the log-odds of the second of two classes."""
    return log_softmax(scores if scores.shape[1] > 1 else np.hstack([np.zeros_like(scores), scores]), axis=1)


def evidence(scores: Matrix) -> Matrix:
    """Log-probabilities, flattened at a floor. They add up across nodes, and most are 0, which packs well."""
    by_class = np.array(scores.T if scores.shape[1] > 1 else [np.zeros(len(scores)), scores[:, 0]], order="C")
    odds = np.exp(np.maximum(by_class - by_class.max(axis=0), -60))
    lifted = np.log1p(odds / (odds.sum(axis=0) * _floor(len(odds)))).T / _NATS_IN_A_UNIT
    return lifted if scores.shape[1] > 1 else np.diff(lifted) / 2


def _floor(classes: int) -> float:
    return min(_FLOOR, 0.1 / classes)


def probabilities_of(columns: Matrix) -> Matrix:
    """Undo `evidence`."""
    floor = _floor(max(columns.shape[1], 2))
    if columns.shape[1] > 1:
        return floor * np.expm1(_NATS_IN_A_UNIT * columns)
    second = (1 + 2 * floor) * expit(2 * _NATS_IN_A_UNIT * columns) - floor
    return np.hstack([1 - second, second])


def in_evidence_units(shares: Matrix, targets: Targets) -> Matrix:
    return shares if targets.labels is None else shares / _NATS_IN_A_UNIT


def contrasts(targets: int) -> Matrix:
    """An orthonormal basis of what matters in class scores: adding one number to them all changes nothing."""
    return (np.ones((1, 1)) if targets == 1 else helmert(targets).T).astype(np.float32)


def class_scores(targets: int) -> Matrix:
    """From columns to a score for each class."""
    return np.array([[-1.0, 1.0]]) if targets == 1 else np.eye(targets)
