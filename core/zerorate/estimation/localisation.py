"""Locating a source from the signal strength that each sensor hears."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zerorate.arrays import Matrix, Vector
from zerorate.errors import InputError
from zerorate.estimation.family import Roles
from zerorate.estimation.gaussian import NoisyMean
from zerorate.models.gaussian import variables_of
from zerorate.models.model import finite_array, numeric_array

_STARTS = 24


@dataclass(frozen=True)
class Localisation(NoisyMean):
    """In dB, sensor k hears power − 5·path_loss·log10(‖θ − position_k‖² + height²), plus noise."""

    positions: Matrix
    power: float
    path_loss: float
    height: float

    @classmethod
    def of(
        cls,
        positions: Any,
        nodes: Sequence[str],
        *,
        noise: Any = 2.0,
        shared_noise: float = 4.0,
        power: float = 0.0,
        path_loss: float = 2.0,
        height: float = 1.0,
        **roles: Any,
    ) -> Self:
        """`noise` is the deviation of each sensor's own noise, and `shared_noise` of that common to all."""
        array, why = numeric_array(positions, "The positions"), f"there are {len(nodes)} nodes"
        if array.ndim != 2 or not 1 <= array.shape[1] <= 3:
            raise InputError("The positions need a row of one to three coordinates for each node.")
        array = finite_array(array, (len(nodes), array.shape[1]), "The positions", why)
        own = finite_array(noise if np.ndim(noise) else [noise] * len(nodes), (len(nodes),), "The noise", why)
        if not (own.min() > 0 and path_loss > 0 and height > 0 and shared_noise >= 0):
            raise InputError(
                "The noise, path_loss and height must be positive, and shared_noise not negative."
            )
        named = Roles.of(nodes, "xyz"[: array.shape[1]], **roles)
        covariance = np.diag(own**2) + shared_noise**2
        return cls(named, variables_of(nodes, None)[0], covariance, array, power, path_loss, height)

    def mean(self, theta: Vector) -> tuple[Vector, Matrix]:
        offsets = theta - self.positions
        squares = (offsets**2).sum(axis=1) + self.height**2
        slope = -10 * self.path_loss / np.log(10) * offsets / squares[:, None]
        return self.power - 5 * self.path_loss * np.log10(squares), slope

    def starts(self) -> list[Vector]:
        """Distances fit mirror images too, so the search begins all over the sensors' surroundings."""
        if self.roles.start is not None:
            return [self.roles.start]
        spread = self.positions.std(axis=0).max() + self.height
        scattered = np.random.default_rng(0).normal(size=(_STARTS, self.positions.shape[1]))
        return list(
            self.positions.mean(axis=0) + spread * scattered * np.linspace(0.3, 2.5, _STARTS)[:, None]
        )
