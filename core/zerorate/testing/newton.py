"""Damped Newton for the convex programs of §1: sums of cumulants, less a linear term."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Array, Matrix, Vector
from zerorate.linalg import solve_damped
from zerorate.models.law import Law, Tilted

_MOST_STEPS = 200
_MOST_HALVINGS = 70
_RELATIVE_GAIN = 1e-12  # a last step that promises less than this is taken on trust


@dataclass(frozen=True)
class Point:
    coefficients: Vector
    value: float
    tilted: tuple[Tilted, ...]
    gradient: Vector
    hessian: Matrix
    scale: Vector

    def solve(self, right: Array) -> Array:
        """Apply the inverse Hessian. Constants can move between nodes, so it is singular."""
        return solve_damped(self.hessian, right, self.scale)


@dataclass(frozen=True)
class Program:
    """Minimise Σ_i |τ_i|·log E_i[exp(c·z / τ_i)] − target·c + ridge·‖c‖²/2 over c."""

    laws: Sequence[Law]
    temperatures: Sequence[float]
    target: Vector | None = None
    ridge: float = 0.0

    def _total(self, coefficients: Vector, cumulants: Sequence[float]) -> float:
        linear = 0.0 if self.target is None else self.target @ coefficients
        return float(
            np.abs(self.temperatures) @ cumulants - linear + self.ridge * coefficients @ coefficients / 2
        )

    def value(self, coefficients: Vector) -> float:
        pairs = zip(self.laws, self.temperatures, strict=True)
        return self._total(coefficients, [law.cumulant(coefficients / tau) for law, tau in pairs])

    def at(self, coefficients: Vector) -> Point:
        tilted = tuple(
            law.tilted(coefficients / tau) for law, tau in zip(self.laws, self.temperatures, strict=True)
        )
        gradient = self.ridge * coefficients - (0.0 if self.target is None else self.target)
        hessian, scale = self.ridge * np.eye(len(coefficients)), np.full(len(coefficients), self.ridge)
        for moments, tau in zip(tilted, self.temperatures, strict=True):
            gradient = gradient + np.sign(tau) * moments.mean
            hessian += moments.covariance / abs(tau)
            scale += moments.second_moments / abs(tau)
        value = self._total(coefficients, [moments.cumulant for moments in tilted])
        return Point(coefficients, value, tilted, gradient, hessian, scale)

    def minimise(self, start: Vector, unbounded: Callable[[Vector], bool] | None = None) -> Point:
        """Descend until the gain is lost in rounding, or `unbounded` shows that there is no minimum."""
        point = self.at(start)
        for _ in range(_MOST_STEPS):
            step = -point.solve(point.gradient)
            gain = -float(point.gradient @ step)
            if gain <= _RELATIVE_GAIN * abs(point.value) + 1e-30:
                last = point.coefficients + step
                return (
                    self.at(last)
                    if self.value(last) <= point.value + 100 * gain + 1e-15 * abs(point.value)
                    else point
                )
            moved = self._backtrack(point, step, gain)
            if moved is None:
                break
            point = self.at(moved)
            if unbounded is not None and unbounded(moved):
                break
        return point

    def _backtrack(self, point: Point, step: Vector, gain: float) -> Vector | None:
        length = min(1.0, (10 + abs(point.value)) / gain)  # a flat direction must not fling the point away
        for _ in range(_MOST_HALVINGS):
            moved = point.coefficients + length * step
            if self.value(moved) < point.value - 0.1 * length * gain:
                return moved
            length /= 2
        return None
