"""Multivariate Gaussians, whose variables are shared out among the nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize_scalar

from zerorate.arrays import Array, Matrix, blocks_of
from zerorate.capacity import MOST_MODEL_COLUMNS, require_within
from zerorate.errors import InputError, listing
from zerorate.models.bases import Polynomial
from zerorate.models.model import Model, finite_array, normalised_priors
from zerorate.models.quadratic import QuadraticLaw


@dataclass(frozen=True)
class GaussianModel(Model):
    """Optimal features are linear if all covariances are equal, and quadratic otherwise."""

    variables: dict[str, slice]
    means: Matrix
    covariances: Array

    @classmethod
    def of(
        cls,
        means: Mapping[str, Any],
        covariance: Any,
        nodes: Sequence[str],
        variables: Sequence[int] | None = None,
        priors: Sequence[float] | None = None,
    ) -> Self:
        """`covariance` is one matrix, or one for each hypothesis. A node has one variable by default."""
        shares = normalised_priors(priors, list(means))
        blocks, size = variables_of(nodes, variables)
        why = f"the nodes have {size} variables in all"
        covariances = covariance if isinstance(covariance, Mapping) else dict.fromkeys(means, covariance)
        if covariances.keys() != means.keys():
            raise InputError(
                f"There are means for {listing(means)}, but covariances for {listing(covariances)}."
            )
        return cls(
            tuple(means),
            tuple(nodes),
            shares,
            blocks,
            np.stack([finite_array(means[name], (size,), f"The mean of {name!r}", why) for name in means]),
            np.stack(
                [checked_covariance(covariances[name], size, f"The covariance of {name!r}") for name in means]
            ),
        )

    @cached_property
    def bases(self) -> dict[str, Polynomial]:
        degree = 1 if (self.covariances == self.covariances[0]).all() else 2
        center, scale = self.means.mean(axis=0), np.sqrt(np.diag(self.covariances.mean(axis=0)))
        return {name: Polynomial(center[own], scale[own], degree) for name, own in self.variables.items()}

    @cached_property
    def laws(self) -> list[QuadraticLaw]:
        bases = self.bases.values()
        factors = [
            np.where(basis.factors > 0, basis.factors + own.start, 0)
            for basis, own in zip(bases, self.variables.values(), strict=True)
        ]
        left, right = np.hstack(factors)
        require_within(
            len(left),
            MOST_MODEL_COLUMNS,
            "The nodes have {} linear and quadratic terms",
            "use fewer variables",
        )
        center, scale = np.hstack([(basis.center, basis.scale) for basis in bases])
        return [
            QuadraticLaw(
                np.append(1.0, (mean - center) / scale),
                np.pad(np.linalg.cholesky(covariance) / scale[:, None], ((1, 0), (0, 0))),
                left,
                right,
                np.eye(len(left)),
            )
            for mean, covariance in zip(self.means, self.covariances, strict=True)
        ]

    def pooled_exponent(self, first: int, second: int, node: str | None = None) -> float:
        own = slice(None) if node is None else self.variables[node]
        base, other = self.covariances[first][own, own], self.covariances[second][own, own]
        excess, axes = eigh(other - base, base)
        shifts = ((self.means[second] - self.means[first])[own] @ axes) ** 2

        def loss(s: float) -> float:
            terms = s * (1 - s) * shifts / (1 + s * excess) + np.log1p(s * excess) - s * np.log1p(excess)
            return -float(terms.sum()) / 2

        return max(0.0, -float(minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-9}).fun))

    def draw(self, hypothesis: int, count: int, generator: np.random.Generator) -> dict[str, Array]:
        mean, covariance = self.means[hypothesis], self.covariances[hypothesis]
        rows = generator.multivariate_normal(mean, covariance, count, method="cholesky")
        return {name: rows[:, own] for name, own in self.variables.items()}


def variables_of(nodes: Sequence[str], variables: Sequence[int] | None) -> tuple[dict[str, slice], int]:
    """Where each node's variables lie in a row, and how many there are in all."""
    counts = [1] * len(nodes) if variables is None else list(variables)
    if len(counts) != len(nodes) or min(counts, default=0) < 1:
        raise InputError(f"The variables must be one positive count for each of {listing(nodes)}.")
    require_within(sum(counts), MOST_MODEL_COLUMNS, "The model has {} variables", "use fewer")
    return blocks_of(dict(zip(nodes, counts, strict=True))), sum(counts)


def checked_covariance(values: Any, size: int, what: str) -> Matrix:
    matrix = finite_array(values, (size, size), what, f"the nodes have {size} variables in all")
    if (np.diag(matrix) > 0).all():
        correlation = matrix / np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
        if np.allclose(correlation, correlation.T, atol=1e-9) and np.linalg.eigvalsh(correlation)[0] > 1e-12:
            return (matrix + matrix.T) / 2
    raise InputError(f"{what} must be symmetric and positive definite.")
