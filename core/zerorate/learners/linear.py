"""Ridge regression on the encoded columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Integers, Matrix
from zerorate.learners.ridge import FoldedRidge, predict

_STRENGTHS = tuple(4.0**power for power in range(-8, 4))  # for each row


def _with_intercept(inputs: Matrix) -> Matrix:
    return np.hstack([inputs, np.ones((len(inputs), 1))])


@dataclass(frozen=True)
class Linear:
    weights: Matrix
    kind: Literal["linear"] = "linear"

    def predict(self, inputs: Matrix) -> Matrix:
        return predict(_with_intercept, inputs, self.weights)


def fit_linear(inputs: Matrix, targets: Matrix, folds: Integers, seed: int) -> tuple[Linear, Matrix]:
    ridge = FoldedRidge(_with_intercept, inputs, targets, folds, len(inputs) * np.eye(inputs.shape[1] + 1))
    weights, out_of_fold = ridge.finish(ridge.best(_STRENGTHS, start=5))
    return Linear(weights), out_of_fold
