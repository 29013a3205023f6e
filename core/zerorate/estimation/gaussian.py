"""Rows that are a function of θ plus Gaussian noise of known covariance."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Array, Matrix, Vector
from zerorate.ascent import Regression
from zerorate.errors import InputError
from zerorate.estimation.continuous import ContinuousFamily
from zerorate.estimation.family import Local, Roles, numbered_parameters
from zerorate.models.bases import Basis, Polynomial
from zerorate.models.gaussian import checked_covariance, variables_of
from zerorate.models.model import finite_array, numeric_array


@dataclass(frozen=True)
class NoisyMean(ContinuousFamily):
    """The score is linear in the row, so linear features lose nothing and their moments are exact."""

    variables: dict[str, slice]
    covariance: Matrix

    @abstractmethod
    def mean(self, theta: Vector) -> tuple[Vector, Matrix]:
        """The mean of a row, and its slope in θ."""

    @cached_property
    def _precision(self) -> Matrix:
        return np.linalg.inv(self.covariance)

    def bases(self, theta: Vector) -> dict[str, Polynomial]:
        mean, scale = self.mean(theta)[0], np.sqrt(np.diag(self.covariance))
        return {name: Polynomial(mean[own], scale[own], 1) for name, own in self.variables.items()}

    def local(
        self, theta: Vector, bases: Mapping[str, Basis], mixing: Matrix | None = None, stream: int = 0
    ) -> Local:
        linear = {name: basis for name, basis in bases.items() if isinstance(basis, Polynomial)}
        if len(linear) < len(bases):
            return super().local(theta, bases, mixing, stream)
        mean, slope = self.mean(theta)
        means = np.hstack(
            [basis.columns(mean[None, self.variables[name]])[0] for name, basis in linear.items()]
        )
        to_columns = block_diag(
            *(np.eye(len(b.scale), len(b.scale) + 1, 1) / b.scale[:, None] for b in linear.values())
        )
        if mixing is not None:
            means, to_columns = means @ mixing, to_columns @ mixing
        columns = Regression(means, to_columns.T @ self.covariance @ to_columns, to_columns.T @ slope)
        return Local(columns, slope.T @ self._precision @ slope)

    def draw(self, theta: Vector, count: int, generator: np.random.Generator) -> dict[str, Array]:
        rows = generator.multivariate_normal(self.mean(theta)[0], self.covariance, count, method="cholesky")
        return {name: rows[:, own] for name, own in self.variables.items()}

    def scores(self, theta: Vector, rows: Mapping[str, Array]) -> Matrix:
        mean, slope = self.mean(theta)
        return (np.hstack([rows[name] for name in self.variables]) - mean) @ (self._precision @ slope)


@dataclass(frozen=True)
class LinearGaussian(NoisyMean):
    """x = offset + matrix·θ + noise."""

    matrix: Matrix
    offset: Vector

    @classmethod
    def of(
        cls,
        matrix: Any,
        covariance: Any,
        nodes: Sequence[str],
        variables: Sequence[int] | None = None,
        offset: Any = None,
        **roles: Any,
    ) -> Self:
        """`matrix` has a row for each variable and a column for each parameter."""
        blocks, size = variables_of(nodes, variables)
        array, why = numeric_array(matrix, "The matrix"), f"the nodes have {size} variables in all"
        if array.ndim != 2 or not array.size:
            raise InputError("The matrix needs a row for each variable and a column for each parameter.")
        return cls(
            Roles.of(nodes, numbered_parameters(array.shape[1]), **roles),
            blocks,
            checked_covariance(covariance, size, "The covariance"),
            finite_array(array, (size, array.shape[1]), "The matrix", why),
            np.zeros(size) if offset is None else finite_array(offset, (size,), "The offset", why),
        )

    @property
    def linear(self) -> bool:
        return True

    def mean(self, theta: Vector) -> tuple[Vector, Matrix]:
        return self.offset + self.matrix @ theta, self.matrix
