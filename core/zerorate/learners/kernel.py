"""Kernel ridge regression with a Gaussian kernel, on a sample of landmark rows (Nyström)."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from zerorate.arrays import Integers, Matrix, shuffle_keys
from zerorate.learners.problem import Problem
from zerorate.learners.ridge import FoldedRidge, Trial, predict
from zerorate.search import climb

LANDMARKS = 800

# The width is chosen on a smaller problem, since each width needs a pass of its own.
_PILOT_LANDMARKS = 200
_PILOT_ROWS = 6000
_SHARPNESSES = tuple(2.0**power for power in range(-4, 6))  # in units of 1 / mean squared distance
_STRENGTHS = tuple(5.0**power for power in range(-6, 5))


def _similarities(landmarks: Matrix, sharpness: float, inputs: Matrix) -> Matrix:
    rows, marks = inputs.astype(np.float64), landmarks.astype(np.float64)
    exponent = rows @ (2 * sharpness * marks.T)
    exponent -= sharpness * np.einsum("ij,ij->i", rows, rows)[:, None]
    exponent -= sharpness * np.einsum("ij,ij->i", marks, marks)
    # Single precision is far quicker, and the floor keeps products clear of slow subnormal numbers.
    return np.exp(np.maximum(exponent, -40, dtype=np.float32)).astype(np.float64)


@dataclass(frozen=True)
class Kernel:
    landmarks: Matrix
    sharpness: float
    weights: Matrix
    kind: Literal["kernel"] = "kernel"

    def predict(self, inputs: Matrix) -> Matrix:
        return predict(partial(_similarities, self.landmarks, self.sharpness), inputs, self.weights)


def _ridge(
    landmarks: Matrix, sharpness: float, inputs: Matrix, targets: Matrix, folds: Integers
) -> FoldedRidge:
    expand = partial(_similarities, landmarks, sharpness)
    # The identity covers the rounding of the similarities, which could make the penalty indefinite.
    return FoldedRidge(expand, inputs, targets, folds, expand(landmarks) + 1e-5 * np.eye(len(landmarks)))


def fit_kernel(problem: Problem) -> tuple[Kernel, Matrix]:
    inputs, targets, folds, seed = problem.inputs, problem.targets.centred, problem.folds, problem.seed
    pilot = np.argsort(shuffle_keys(len(inputs), seed))[:_PILOT_ROWS]
    sample = inputs[pilot]
    distinct = list({row.tobytes(): index for index, row in enumerate(sample)}.values())
    landmarks = sample[distinct[:LANDMARKS]]
    unit = 1 / max(2 * float(sample.var(axis=0).sum()), 1e-12)

    def try_sharpness(sharpness: float) -> tuple[float, Trial]:
        ridge = _ridge(landmarks[:_PILOT_LANDMARKS], sharpness * unit, sample, targets[pilot], folds[pilot])
        return sharpness * unit, ridge.best(_STRENGTHS, start=4)

    sharpness, trial = climb(try_sharpness, _SHARPNESSES, 4, lambda tried: tried[1].gain)
    ridge = _ridge(landmarks, sharpness, inputs, targets, folds)
    weights, out_of_fold = ridge.finish(ridge.best(_STRENGTHS, _STRENGTHS.index(trial.strength)))
    return Kernel(landmarks, sharpness, weights), out_of_fold
