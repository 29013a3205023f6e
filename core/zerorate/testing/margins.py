"""Linear comparisons of every pair of hypotheses, from which all the rules decide."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zerorate.arrays import Array, Integers, Matrix, Vector, chunks

_VALUES_AT_A_TIME = 1 << 21


@dataclass(frozen=True)
class Margins:
    """u·weights[:, i, j] + offsets[i, j] is positive where the means u favour i over j.

    A hypothesis that beats every other is chosen. So each error has the exponent of the hardest pair,
    which no rule on these means can improve. For two hypotheses this is the rule Σu_k ≷ 0.
    """

    weights: Array
    offsets: Matrix

    @classmethod
    def of_scores(cls, weights: Matrix, bias: Vector) -> Self:
        """From one linear score for each hypothesis."""
        return cls(weights[:, :, None] - weights[:, None, :], bias[:, None] - bias)

    @property
    def count(self) -> int:
        return len(self.offsets)

    def shifted(self, toward: Matrix) -> "Margins":
        """Move each margin of i over j by toward[i, j], and that of j over i the other way."""
        return Margins(self.weights, self.offsets + toward - toward.T)

    def with_pair(self, i: int, j: int, weights: Vector, offset: float) -> "Margins":
        """With another margin of i over j."""
        changed = Margins(self.weights.copy(), self.offsets.copy())
        changed.weights[:, i, j], changed.weights[:, j, i] = weights, -weights
        changed.offsets[i, j], changed.offsets[j, i] = offset, -offset
        return changed

    def of_pair(self, i: int, j: int, means: Matrix) -> Vector:
        return means @ self.weights[:, i, j] + self.offsets[i, j]

    def favouring_null(self, amount: float) -> "Margins":
        toward = np.zeros_like(self.offsets)
        toward[0, 1:] = amount
        return self.shifted(toward)

    def least(self, means: Matrix) -> Matrix:
        """For each batch and hypothesis, its margin over its closest rival."""
        if self.count == 2:
            return np.outer(self.of_pair(1, 0, means), [-1.0, 1.0])
        offsets = self.offsets + np.diag(np.full(self.count, np.inf))
        least = np.empty((len(means), self.count))
        for chunk in chunks(len(means), _VALUES_AT_A_TIME // self.count**2):
            least[chunk] = (np.tensordot(means[chunk], self.weights, 1) + offsets).min(axis=2)
        return least

    def decide(self, means: Matrix) -> tuple[Integers, Vector]:
        """The choices, and the margin of H1 over H0 or, among more, of the choice over its closest rival."""
        least = self.least(means)
        return least.argmax(axis=1), least[:, 1] if self.count == 2 else least.max(axis=1)
