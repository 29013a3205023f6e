"""Error probabilities at a finite batch size, for rows of a known law."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from zerorate.arrays import Mask, Matrix, Vector
from zerorate.models.law import Law, moments_of
from zerorate.testing.divergence import rate_above
from zerorate.testing.margins import Margins
from zerorate.testing.outcomes import Outcomes, listed, sampled, scout
from zerorate.testing.rules import Types

Rounding = Callable[[Matrix], Matrix]  # from the nodes' means to what the center receives

DRAWS = 40_000

_MOST_VALUES_LISTED = 3_000_000
_MOST_TYPES_SOLVED = 1000  # the rule for types solves a program for each
_MOST_ROWS = 10**15


@dataclass(frozen=True)
class Rate:
    """A probability with a 95% interval. `safe` allows for a law that is only known from draws."""

    value: float
    interval: tuple[float, float]
    exact: bool
    safe: float


def boundary_tilts(law: Law, margins: Margins, truth: int) -> list[Vector]:
    """For each rival, the tilt under which batches fall on its boundary with the true hypothesis."""
    rivals = [rival for rival in range(margins.count) if rival != truth]
    found = [rate_above(law, margins.weights[:, j, truth], -margins.offsets[j, truth]) for j in rivals]
    return [tilt for exponent, tilt in sorted(found, key=lambda pair: pair[0]) if exponent < math.inf]


def error_rate(
    law: Law,
    truth: int,
    margins: Margins,
    rows: int,
    generator: np.random.Generator,
    rounding: Rounding | None = None,
    types: Types | None = None,
) -> Rate:
    """P(wrong decision) under `law`: by summing over types if they are few, else by importance sampling."""
    if margins.count == 2 and rounding is None and types is None:
        law = law.project(margins.weights[:, 1 - truth, truth, None])
        threshold = -margins.offsets[1 - truth, truth]
        margins = Margins.of_scores(np.eye(2)[None, 1 - truth], -threshold * np.eye(2)[1 - truth])
        # A tie goes to H0, so under H1 the threshold itself is an error.
        exact = law.tail(np.nextafter(threshold, -math.inf) if truth else threshold, rows)
    else:
        exact = None
    tilts = boundary_tilts(law, margins, truth)
    doubt = rows * law.cumulant_error(tilts[0]) if tilts else 0.0
    if exact is not None:
        return _rate(exact, 0.0, doubt, exact=True)

    def wrong(means: Matrix) -> Mask:
        return (types or margins).decide(means if rounding is None else rounding(means))[0] != truth

    tilts = tilts or [np.zeros(law.width)]
    outcomes = listed(law, rows, _MOST_TYPES_SOLVED if types else _MOST_VALUES_LISTED // (law.width + 1))
    if outcomes is None:
        tilts = tilts if rounding is None else scout(law, rows, tilts, wrong, generator)
        draws = _MOST_TYPES_SOLVED if types else max(2 * DRAWS // margins.count, DRAWS // 8)
        outcomes = sampled(law, rows, tilts, draws, generator)
    return _rate(*outcomes.probability(wrong(outcomes.means)), doubt, exact=not outcomes.sampled)


def _rate(value: float, standard_error: float, doubt: float, exact: bool) -> Rate:
    """`doubt` is the standard error of the logarithm that comes from knowing the law only by draws."""
    value = min(value, 1.0)
    spread = math.exp(min(1.96 * math.hypot(standard_error / value if value else 0.0, doubt), 600))
    interval = value / spread, min(value * spread, 1.0)
    return Rate(value, interval, exact and not doubt, interval[1] if doubt else value)


def false_alarm_shift(
    law: Law,
    margins: Margins,
    rows: int,
    false_alarm: float,
    generator: np.random.Generator,
    rounding: Rounding | None,
) -> float:
    """The least shift toward H0 that leaves it with an error of at most `false_alarm`."""
    directions = margins.weights[:, 1:, 0]
    tilts = [_tilt_at_rate(law, direction, -math.log(false_alarm) / rows) for direction in directions.T]
    allowed = false_alarm * math.exp(-min(2 * rows * max(map(law.cumulant_error, tilts)), 50))
    if margins.count == 2 and rounding is None:
        line = law.project(directions)
        if (threshold := _exact_quantile(line, rows, allowed)) is not None:
            return threshold + float(margins.offsets[1, 0])
    outcomes = listed(law, rows, _MOST_VALUES_LISTED // (law.width + 1)) or sampled(
        law, rows, [share * tilt for tilt in tilts for share in (0.0, 0.6, 0.8, 1.0)], 4 * DRAWS, generator
    )
    statistics = -margins.least(outcomes.means if rounding is None else rounding(outcomes.means))[:, 0]
    return _upper_quantile(outcomes, statistics, allowed)


def _tilt_at_rate(law: Law, direction: Vector, exponent: float) -> Vector:
    """The tilt along `direction` whose divergence from the law is `exponent`, or as near as there is."""
    line = law.project(direction[:, None])

    def excess(scale: float) -> float:
        tilted = line.tilted(np.array([scale]))
        return scale * tilted.mean[0] - tilted.cumulant - exponent if tilted.cumulant < math.inf else 1e6

    return positive_root(excess, 1e-3) * direction


def positive_root(excess: Callable[[float], float], start: float, most: float = 1e6) -> float:
    """Where a function that is negative at `start`, or somewhat below, first turns positive; else `most`."""
    low = next((start / 4**power for power in range(20) if excess(start / 4**power) < 0), 0.0)
    while 0 < low < most and excess(2 * low) < 0:
        low *= 2
    return float(brentq(excess, low, 2 * low, rtol=1e-13, xtol=1e-300)) if 0 < low < most else min(low, most)


def _exact_quantile(line: Law, rows: int, allowed: float) -> float | None:
    moments = moments_of(line)
    center = float(moments.mean[0])
    deviation = max(math.sqrt(max(moments.covariance[0, 0], 0) / rows), 1e-6 * abs(center), 1e-30)
    if line.tail(center, rows) is None:
        return None

    def enough(threshold: float) -> bool:
        return (line.tail(threshold, rows) or 0.0) <= allowed

    low, high = center - 2 * deviation, center + deviation
    while not enough(high):
        low, high = high, center + 2 * (high - center)
    while high - low > 1e-6 * deviation:
        middle = (low + high) / 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high + 1e-6 * deviation


def _upper_quantile(outcomes: Outcomes, statistics: Vector, allowed: float) -> float:
    """A sampled tail is taken three standard errors high, so that the promise holds."""
    order = np.argsort(-statistics)
    shares = np.exp(np.minimum(outcomes.log_weights[order] - math.log(allowed), 50))
    tails = np.cumsum(shares) + 3 * outcomes.sampled * np.sqrt(np.cumsum(shares**2))
    last_kept = statistics[order[min(int(np.searchsorted(tails, 1.0, "right")), len(order) - 1)]]
    return float(last_kept + 1e-9 * np.abs(statistics).max())


def fewest_rows(
    errors: Callable[[int], Sequence[Rate]], targets: Sequence[float], guess: float
) -> int | None:
    """A batch size at which every error meets its target, and one row fewer does not. None if there is none.

    Past 500 rows, an answer from sampling is right to 1 part in 500.
    """
    exact = True

    def enough(rows: int) -> bool:
        nonlocal exact
        rates = errors(rows)
        exact = all(rate.exact for rate in rates)
        return all(rate.safe <= target for rate, target in zip(rates, targets, strict=True))

    high = int(min(max(guess, 1), _MOST_ROWS))
    low, step, most = high, 1.05, min(10_000 * high, _MOST_ROWS)
    if enough(high):
        while (low := int(high / step)) and enough(low):
            high, step = low, step**2
    else:
        while not enough(high := min(math.ceil(low * step), most)):
            if high == most:
                return None
            low, step = high, step**2
    while high - low > (1 if exact else max(1, high // 500)):
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
