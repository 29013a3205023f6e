"""From the stacked means to θ, by damped steps θ ← θ + J⁻¹·Gᵀ·Λ⁻¹·(z̄ − E_θ[z])."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from zerorate.arrays import Matrix, Vector
from zerorate.errors import InputError
from zerorate.estimation.family import Local, LocalAt, OutsideFamilyError
from zerorate.estimation.risk import inverse, unseen_combination
from zerorate.linalg import whitener

_MOST_STEPS = 100
_STEPS_REWEIGHTED = 12  # Λ then stays, since a wrong model can make the reweighted steps circle
_MOST_HALVINGS = 12
_LONGEST_STEP = 16.0  # squared, in the information of one row
_NEGLIGIBLE = 1e-6  # a squared step, in standard errors
_VANISHED = 1e-8
_SAMPLED_REACH = 0.2  # times 1/√n: the squared distance over which sampled moments are taken as linear


class NotConvergedError(InputError):
    """No θ was found. `theta` is where the search stopped."""

    def __init__(self, theta: Vector) -> None:
        super().__init__(
            "The fit did not converge: no parameters of this model give the means that were sent; "
            "check the model and the columns, add rows, or give a start nearer the truth."
        )
        self.theta = theta


@dataclass(frozen=True)
class Tangent:
    """The model near one θ, with the features whitened."""

    theta: Vector
    local: Local
    white: Matrix
    information: Matrix  # J
    gain: Matrix  # J⁻¹·Gᵀ·Λ⁻¹, which turns a change of the means into a change of θ
    covariance: Matrix  # Λ, with the noise of quantising

    @classmethod
    def at(cls, local_at: LocalAt, theta: Vector, noise: Vector | float, white: Matrix | None = None) -> Self:
        local = local_at(theta)
        covariance = local.columns.covariance + np.diag(noise + np.zeros(len(local.columns.mean)))
        white = whitener(covariance, local.columns.mean) if white is None else white
        slope = white.T @ local.columns.cross
        information = slope.T @ slope
        if unseen_combination(local, information) is not None:
            raise NotConvergedError(theta)
        return cls(theta, local, white, information, inverse(information) @ slope.T @ white.T, covariance)

    def step(self, means: Vector) -> Vector:
        return self.gain @ (means - self.local.columns.mean)

    def misfit(self, means: Vector, white: Matrix) -> float:
        return float(np.sum(((means - self.local.columns.mean) @ white) ** 2))


class Fitter:
    """Fits batch after batch. Sampled moments are dear, so tangents are kept for the batches that follow."""

    def __init__(
        self, local_at: LocalAt, start: Vector, *, linear: bool, noise: Vector | float = 0.0
    ) -> None:
        self._local_at, self._noise = local_at, noise
        self._tangents = [Tangent.at(local_at, start, noise)]
        self._sampled = self._tangents[0].local.draws < math.inf
        self._linear = linear and not self._sampled

    def one_step(self, means: Vector, start: Vector) -> Vector:
        """The slides' estimator."""
        return start + Tangent.at(self._local_at, start, self._noise).step(means)

    def fit(self, means: Vector, rows: int) -> tuple[Vector, Tangent]:
        """θ, and the tangent on which it was found."""
        tangent = min(self._tangents, key=lambda own: _length(own.step(means), own.local.information))
        for count in range(_MOST_STEPS):
            step = tangent.step(means)
            if self._settled(step, tangent, rows):
                if self._sampled and count:
                    self._tangents.append(tangent)
                return tangent.theta + step, tangent
            tangent = self._move(tangent, step, means, reweight=count < _STEPS_REWEIGHTED)
        raise NotConvergedError(tangent.theta)

    def _settled(self, step: Vector, tangent: Tangent, rows: int) -> bool:
        if self._linear:
            return True
        length, whole = _length(step, tangent.information), _length(step, tangent.local.information)
        if self._sampled:
            return whole <= _SAMPLED_REACH / math.sqrt(rows) or length * tangent.local.draws <= 10 * len(step)
        if rows * length > _NEGLIGIBLE:
            return False
        # On the way to infinity, steps look short only because the information that measures them vanishes.
        first = self._tangents[0].local.information
        kept = np.diag(inverse(first)) / np.diag(inverse(tangent.local.information))
        return bool(kept.min() > _VANISHED and _length(step, first) <= _VANISHED)

    def _move(self, tangent: Tangent, step: Vector, means: Vector, *, reweight: bool) -> Tangent:
        step = step * min(
            1.0, math.sqrt(_LONGEST_STEP / max(_length(step, tangent.local.information), 1e-300))
        )
        misfit, slope = (
            tangent.misfit(means, tangent.white),
            float(step @ tangent.information @ tangent.step(means)),
        )
        for halving in range(_MOST_HALVINGS):
            try:
                moved = Tangent.at(
                    self._local_at,
                    tangent.theta + step / 2**halving,
                    self._noise,
                    None if reweight else tangent.white,
                )
            except (OutsideFamilyError, NotConvergedError):
                continue
            if moved.misfit(means, tangent.white) <= misfit - 0.4 * slope / 2**halving:
                return moved
        raise NotConvergedError(tangent.theta)


def _length(step: Vector, information: Matrix) -> float:
    return float(step @ information @ step)
