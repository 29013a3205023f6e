"""The risk tr(A·J⁻¹), which n times the weighted squared error tends to, and when it is infinite."""

import math
from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Matrix, Vector
from zerorate.errors import InputError
from zerorate.estimation.family import Local, Roles
from zerorate.linalg import leading

_FAINTEST = 1e-9  # as a share of a whole row's information
_NOISE = 6.0  # sampled moments show this much information, for each column and draw, where there is none
_DAMPING = 1e-9


@dataclass(frozen=True)
class Risk:
    """The `Objective` of estimation. `reference` keeps a singular J invertible while features are sought."""

    weights: Vector
    reference: Matrix

    def _inverse(self, information: Matrix) -> Matrix:
        return inverse(information + _DAMPING * self.reference)

    def worth(self, explained: Matrix) -> float:
        return -float(self.weights @ np.diag(self._inverse(explained)))

    def choose(self, others: Matrix, offered: Matrix, count: int) -> Matrix:
        """The top solutions of C·J₀⁻¹·A·J₀⁻¹·Cᵀ·v = λ(I + C·J₀⁻¹·Cᵀ)·v, where CᵀC is `offered`.

        By the push-through identity they are v = C·(J₀ + CᵀC)⁻¹·√A·u, for the top eigenvectors u of
        √A·(J₀⁻¹ − (J₀ + CᵀC)⁻¹)·√A, which has only as many rows as there are parameters.
        """
        roots, after = np.sqrt(self.weights), self._inverse(others + offered)
        return after * roots @ leading((self._inverse(others) - after) * np.outer(roots, roots), count)


def inverse(information: Matrix) -> Matrix:
    """Whatever the parameters' units."""
    scale = 1 / np.sqrt(np.diag(information))
    return np.linalg.inv(information * np.outer(scale, scale)) * np.outer(scale, scale)


def unseen_combination(local: Local, information: Matrix) -> Vector | None:
    """A direction of θ about which the columns, whose J is `information`, say nothing."""
    whole = np.diag(local.information)
    if (absent := whole <= 1e-24 * whole.max()).any():
        return (np.arange(len(whole)) == absent.argmax()).astype(np.float64)
    values, vectors = np.linalg.eigh(information / np.sqrt(np.outer(whole, whole)))
    if values[0] > max(_FAINTEST, _NOISE * (len(local.columns.mean) + 2) / local.draws):
        return None
    return np.where(np.abs(vectors[:, 0]) > 0.05, vectors[:, 0], 0) / np.sqrt(whole)


def risk_of(local: Local, weights: Vector, information: Matrix | None = None) -> float:
    """Of the columns, or of the given J. It is infinite if some parameter cannot be seen."""
    information = local.columns.explained() if information is None else information
    if unseen_combination(local, information) is not None:
        return math.inf
    return float(weights @ np.diag(inverse(information)))


def require_seen(local: Local, roles: Roles, source: str, advice: str) -> None:
    direction = unseen_combination(local, local.columns.explained())
    if direction is None:
        return
    direction = direction / direction[np.flatnonzero(direction)[0]]
    terms = [(value, name) for value, name in zip(direction, roles.parameters, strict=True) if value]
    if len(terms) == 1:
        raise InputError(f"The parameter {terms[0][1]!r} cannot be seen from {source}; {advice}.")
    moves = ", ".join(f"{name!r} by {value:.3g}" for value, name in terms)
    raise InputError(f"A change of {moves} together cannot be seen from {source}; {advice}.")
