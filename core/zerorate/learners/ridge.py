"""Ridge regression on any expansion of the inputs, for every fold from one pass over the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Integers, Matrix, chunks
from zerorate.federation.folds import GAP
from zerorate.linalg import solve_damped
from zerorate.search import climb

Expansion = Callable[[Matrix], Matrix]

_ROWS_AT_A_TIME = 4096


def predict(expand: Expansion, inputs: Matrix, weights: Matrix) -> Matrix:
    predictions = np.empty((len(inputs), weights.shape[1]))
    for chunk in chunks(len(inputs), _ROWS_AT_A_TIME):
        predictions[chunk] = expand(inputs[chunk]) @ weights
    return predictions


@dataclass(frozen=True)
class Trial:
    """One penalty: the weights fitted without each fold, and the squared error that they remove."""

    strength: float
    weights: dict[int, Matrix]
    gain: float


class FoldedRidge:
    """Holds ZᵀZ and ZᵀY for each fold, so that leaving a fold out is a subtraction.

    Folds, not leave-one-out: a leave-one-out prediction moves against the row's own label, and the
    center would learn to read the label from that.
    """

    def __init__(
        self, expand: Expansion, inputs: Matrix, targets: Matrix, folds: Integers, penalty: Matrix
    ) -> None:
        self._expand, self._inputs, self._folds, self._penalty = expand, inputs, folds, penalty
        self._grams: dict[int, Matrix] = {}
        self._crosses: dict[int, Matrix] = {}
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            self._grams[fold] = np.zeros_like(penalty)
            self._crosses[fold] = np.zeros((len(penalty), targets.shape[1]))
            for chunk in chunks(len(rows), _ROWS_AT_A_TIME):
                expanded = expand(inputs[rows[chunk]])
                self._grams[fold] += expanded.T @ expanded
                self._crosses[fold] += expanded.T @ targets[rows[chunk]]
        self._gram: Matrix = np.sum(list(self._grams.values()), axis=0)
        self._cross: Matrix = np.sum(list(self._crosses.values()), axis=0)

    def _solve(self, system: Matrix, cross: Matrix) -> Matrix:
        return solve_damped(system, cross, np.diag(system), damping=1e-11)

    def trial(self, strength: float) -> Trial:
        system = self._gram + strength * self._penalty
        weights, gain = {}, 0.0
        for fold in self._grams.keys() - {GAP}:
            gram, cross = self._grams[fold], self._crosses[fold]
            weights[fold] = self._solve(system - gram, self._cross - cross)
            gain += float(np.vdot(weights[fold], 2 * cross - gram @ weights[fold]))
        return Trial(strength, weights, gain)

    def best(self, strengths: Sequence[float], start: int) -> Trial:
        return climb(self.trial, strengths, start, lambda trial: trial.gain)

    def finish(self, trial: Trial) -> tuple[Matrix, Matrix]:
        """The weights fitted to all rows, and each row's prediction from the fit without its fold."""
        out_of_fold = np.zeros((len(self._inputs), self._cross.shape[1]))
        for fold, weights in trial.weights.items():
            rows = self._folds == fold
            out_of_fold[rows] = predict(self._expand, self._inputs[rows], weights)
        return self._solve(self._gram + trial.strength * self._penalty, self._cross), out_of_fold
