"""What a learner is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from zerorate.arrays import Integers, Matrix
from zerorate.federation.folds import GAP
from zerorate.learners.targets import Targets

Model = TypeVar("Model")


@dataclass(frozen=True)
class Problem:
    inputs: Matrix
    targets: Targets
    folds: Integers
    seed: int
    shape: tuple[int, ...] | None = None  # of one row, if it is an image or a window of signal

    def splits(self) -> list[tuple[Integers, Integers]]:
        """For each fold, the rows to learn from and the rows held out."""
        folds = np.unique(self.folds[self.folds != GAP])
        return [(np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)) for fold in folds]

    def cross_fit(
        self, fit: Callable[[Integers], Model], predict: Callable[[Model, Matrix], Matrix]
    ) -> tuple[Model, Matrix]:
        """The fit to all rows, and each row's prediction from the fit without its fold."""
        out_of_fold = np.zeros(self.targets.columns.shape)
        for rest, own in self.splits():
            out_of_fold[own] = predict(fit(rest), self.inputs[own])
        return fit(np.arange(len(self.inputs))), out_of_fold
