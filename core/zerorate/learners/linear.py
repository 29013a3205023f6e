"""Ridge regression on the encoded columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Matrix
from zerorate.learners.problem import Problem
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


def fit_linear(problem: Problem) -> tuple[Linear, Matrix]:
    rows, width = problem.inputs.shape
    ridge = FoldedRidge(
        _with_intercept, problem.inputs, problem.targets.centred, problem.folds, rows * np.eye(width + 1)
    )
    weights, out_of_fold = ridge.finish(ridge.best(_STRENGTHS, start=5))
    return Linear(weights), out_of_fold
