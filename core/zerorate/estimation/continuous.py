"""Families of continuous rows, whose columns' moments can always be found by drawing rows."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from zerorate.arrays import Array, Matrix, Vector, chunks
from zerorate.ascent import Regression
from zerorate.estimation.family import Family, Local
from zerorate.models.bases import Basis, Indicators, checked_width

DRAWS = 400_000

_VALUES_AT_A_TIME = 1 << 21


@dataclass(frozen=True)
class ContinuousFamily(Family):
    draws: int = field(default=DRAWS, kw_only=True)
    seed: int = field(default=0, kw_only=True)

    @abstractmethod
    def scores(self, theta: Vector, rows: Mapping[str, Array]) -> Matrix:
        """∇_θ log P(x; θ) of each row."""

    def local(
        self, theta: Vector, bases: Mapping[str, Basis], mixing: Matrix | None = None, stream: int = 0
    ) -> Local:
        """A stream draws the same random numbers at every θ, so that its moments vary smoothly."""
        generator, count = np.random.default_rng([self.seed, 5, stream]), len(theta)
        width = checked_width(bases.values())
        origin, total, products = np.zeros(()), np.zeros(()), np.zeros(())
        for chunk in chunks(self.draws, _VALUES_AT_A_TIME // (width + count)):
            rows = self.draw(theta, chunk.stop - chunk.start, generator)
            columns = np.hstack([_columns(basis, rows[name]) for name, basis in bases.items()])
            values = np.hstack([columns if mixing is None else columns @ mixing, self.scores(theta, rows)])
            origin = origin if chunk.start else values.mean(axis=0)
            values -= origin
            total, products = total + values.sum(axis=0), products + values.T @ values
        shift = total / self.draws
        joint, own, score = products / self.draws - np.outer(shift, shift), slice(-count), slice(-count, None)
        return Local(
            Regression((origin + shift)[own], joint[own, own], joint[own, score]),
            joint[score, score],
            self.draws,
        )


def _columns(basis: Basis, values: Matrix) -> Matrix:
    assert not isinstance(basis, Indicators)
    return basis.columns(values)
