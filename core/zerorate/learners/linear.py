"""Ridge regression on the encoded columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Matrix
from zerorate.capacity import MOST_UNKNOWNS, require_within
from zerorate.learners.problem import Problem
from zerorate.learners.ridge import FoldedRidge

_STRENGTHS = tuple(4.0**power for power in range(-8, 4))  # for each row
_MOST_COLUMNS_SOLVED_AS_THEY_ARE = 500


def _with_intercept(inputs: Matrix) -> Matrix:
    return np.hstack([inputs, np.ones((len(inputs), 1))])


@dataclass(frozen=True)
class Linear:
    weights: Matrix
    kind: Literal["linear"] = "linear"

    def predict(self, inputs: Matrix) -> Matrix:
        return inputs @ self.weights[:-1] + self.weights[-1]


def fit_linear(problem: Problem) -> tuple[Linear, Matrix]:
    """With more columns than rows it is solved in the span of the rows, which changes nothing."""
    inputs, rows = problem.inputs, len(problem.inputs)
    span = (
        np.linalg.qr(inputs.T)[0] if inputs.shape[1] > max(rows, _MOST_COLUMNS_SOLVED_AS_THEY_ARE) else None
    )
    inputs = inputs if span is None else inputs @ span
    what = "A linear learner would have {} unknowns"
    require_within(
        inputs.shape[1], MOST_UNKNOWNS, what, "use fewer columns, or --learner trees, kernel or mlp"
    )
    ridge = FoldedRidge(
        _with_intercept, inputs, problem.targets.centred, problem.folds, rows * np.eye(inputs.shape[1] + 1)
    )
    weights, out_of_fold = ridge.finish(ridge.best(_STRENGTHS, start=5))
    return Linear(weights if span is None else np.vstack([span @ weights[:-1], weights[-1]])), out_of_fold
