"""The optimal test of two hypotheses from one number for each node (Theorem 1 of Xu and Huang)."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Vector
from zerorate.models.law import Law, moments_of
from zerorate.testing.newton import Point, Program

Case = Literal["regular", "equal_marginals", "unbounded", "one_sided", "separable"]

EDGE = 1e-7  # how near s may come to 0 or 1; the exponent lost is of this order

_MOST_UPDATES_OF_S = 60
_VANISHED = -22.0  # log(Q/P) of a row that the tilt is driving to no weight at all


@dataclass(frozen=True)
class BinaryDesign:
    """h = coefficients·z + offset, with the evidence that no additive function does better.

    Deciding H1 when the mean of h over n rows is positive errs with probability at most
    exp(−n·exponent) under either hypothesis. Q0 ∝ P0·exp(s·h) and Q1 ∝ P1·exp(−(1−s)·h).
    """

    coefficients: Vector
    offset: float
    exponent: float
    s: float
    case: Case
    boundary: Vector  # the mean of z under Q0: where the likeliest errors fall
    marginal_gap: float  # the largest difference between the means of z under Q0 and Q1; zero at the optimum
    divergences: tuple[float, float]  # D(Q0‖P0) and D(Q1‖P1); both equal the exponent at the optimum
    deviations: tuple[float, float]  # of h under Q0 and Q1


def solve_binary(
    null: Law, alternative: Law, *, ridge: float = 0.0, s_range: tuple[float, float] = (EDGE, 1 - EDGE)
) -> BinaryDesign:
    """Maximise −(1−s)·log E_0[exp(g/(1−s))] − s·log E_1[exp(−g/s)] over s and g = c·z.

    The program is concave in (g, s) together. Newton finds g for one s; the best value is then concave
    in s with slope D(Q1‖P1) − D(Q0‖P0), and a bracketed Newton step moves s.
    """
    laws = (null, alternative)

    def program(s: float) -> Program:
        return Program(laws, (1 - s, -s), ridge=ridge)

    def separates(coefficients: Vector) -> bool:
        if ridge:
            return False
        (least, top), (bottom, greatest) = (law.extent(coefficients) for law in laws)
        return bottom - top > 1e-9 * (greatest - least)

    low, high = s_range
    s, coefficients = min(max(0.5, low), high), np.zeros(null.width)
    if _equal_means(null, alternative):
        return _design(laws, program(s).at(coefficients), s, "equal_marginals")
    for _ in range(_MOST_UPDATES_OF_S):
        point = program(s).minimise(coefficients, separates)
        if separates(point.coefficients):
            return _separating(laws, point.coefficients)
        slope, curvature, drift = _along_s(point, s)
        low, high = (s, high) if slope > 0 else (low, s)
        if abs(slope) <= 1e-10 * abs(point.value) + 1e-24 or high - low <= 1e-9 * min(s, 1 - s):
            break
        moved = s + slope / max(curvature, 1e-300)
        moved = min(max(moved, s / 20, s_range[0]), 1 - (1 - s) / 20, s_range[1])
        if not (low < moved < high or (moved in s_range and low <= moved <= high)):
            moved = (low + high) / 2
        same_h = point.coefficients * moved * (1 - moved) / (s * (1 - s))
        coefficients = min(point.coefficients + drift * (moved - s), same_h, key=program(moved).value)
        s = moved
    else:
        point = program(s).minimise(coefficients)
    return _design(laws, point, s, "one_sided" if min(s, 1 - s) < 2 * EDGE else "regular")


def _equal_means(null: Law, alternative: Law) -> bool:
    first, second = moments_of(null), moments_of(alternative)
    size = (
        np.abs(first.mean)
        + np.abs(second.mean)
        + np.minimum(first.second_moments, second.second_moments) ** 0.5
    )
    return bool((np.abs(first.mean - second.mean) <= 1e-14 * size).all())


def _divergences(point: Point, s: float) -> tuple[float, float]:
    null, alternative = point.tilted
    return (
        float(point.coefficients @ null.mean / (1 - s) - null.cumulant),
        float(-point.coefficients @ alternative.mean / s - alternative.cumulant),
    )


def _along_s(point: Point, s: float) -> tuple[float, float, Vector]:
    """The slope and the negated curvature of the best value in s, and how the best g moves with s."""
    coefficients, (null, alternative) = point.coefficients, point.tilted
    pull_0, pull_1 = (
        null.covariance @ coefficients / (1 - s) ** 2,
        alternative.covariance @ coefficients / s**2,
    )
    drift = point.solve(pull_1 - pull_0)
    curvature = coefficients @ (pull_0 / (1 - s) + pull_1 / s) - (pull_1 - pull_0) @ drift
    divergence_0, divergence_1 = _divergences(point, s)
    return divergence_1 - divergence_0, float(curvature), drift


def _design(laws: tuple[Law, Law], point: Point, s: float, case: Case) -> BinaryDesign:
    """Shift h so that log E_0[exp(s·h)] = log E_1[exp(−(1−s)·h)]. The bound then holds for any g and s."""
    null, alternative = point.tilted
    coefficients = point.coefficients / (s * (1 - s))
    if case == "regular":
        least_0 = s * laws[0].extent(coefficients)[0] - null.cumulant
        least_1 = -(1 - s) * laws[1].extent(coefficients)[1] - alternative.cumulant
        case = "unbounded" if -math.inf < min(least_0, least_1) < _VANISHED else case
    deviation_0, deviation_1 = (
        math.sqrt(max(float(coefficients @ q.covariance @ coefficients), 0)) for q in point.tilted
    )
    return BinaryDesign(
        coefficients,
        alternative.cumulant - null.cumulant,
        max(0.0, -(1 - s) * null.cumulant - s * alternative.cumulant),
        s,
        case,
        null.mean,
        float(np.abs(null.mean - alternative.mean).max()),
        _divergences(point, s),
        (deviation_0, deviation_1),
    )


def _separating(laws: tuple[Law, Law], direction: Vector) -> BinaryDesign:
    """Scale a separating direction so that h ≤ −1 under H0 and h ≥ 1 under H1."""
    top, bottom = laws[0].extent(direction)[1], laws[1].extent(direction)[0]
    scale = 2 / (bottom - top)
    middle = (moments_of(laws[0]).mean + moments_of(laws[1]).mean) / 2
    offset = -scale * (top + bottom) / 2
    return BinaryDesign(
        scale * direction, offset, math.inf, 0.5, "separable", middle, 0.0, (math.inf,) * 2, (1.0, 1.0)
    )
