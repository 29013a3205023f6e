"""The law of a row's columns. Every solver is written once, against `Law`."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from zerorate.arrays import Matrix, Vector


@dataclass(frozen=True)
class Tilted:
    """log E[exp(tilt·z)], and the moments of z under the law ∝ P·exp(tilt·z)."""

    cumulant: float
    mean: Vector
    covariance: Matrix

    @property
    def second_moments(self) -> Vector:
        return np.diag(self.covariance) + self.mean**2


class Law(Protocol):
    """The law of a vector z: the columns of all nodes for one row, side by side."""

    @property
    def width(self) -> int: ...

    def cumulant(self, tilt: Vector) -> float:
        """log E[exp(tilt·z)], which may be infinite."""
        ...

    def cumulant_error(self, tilt: Vector) -> float:
        """The standard error of the cumulant: 0 unless the law is itself a sample."""
        ...

    def tilted(self, tilt: Vector) -> Tilted: ...

    def extent(self, direction: Vector) -> tuple[float, float]:
        """The least and the greatest value of direction·z."""
        ...

    def project(self, mixing: Matrix) -> Self:
        """The law of z·mixing."""
        ...

    def draw_means(self, tilt: Vector, rows: int, count: int, generator: np.random.Generator) -> Matrix:
        """`count` means of `rows` rows each, under the tilted law."""
        ...

    def all_means(self, rows: int, most: int) -> tuple[Matrix, Vector] | None:
        """Every possible mean of `rows` rows with its log probability; None if there are over `most`."""
        ...

    def tail(self, threshold: float, rows: int) -> float | None:
        """For a law of one column, P(the mean of `rows` rows > threshold) exactly; None if that is dear."""
        ...


def moments_of(law: Law) -> Tilted:
    return law.tilted(np.zeros(law.width))
