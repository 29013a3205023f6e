"""95% intervals for an error rate, measured on decisions that may be correlated."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from zerorate.arrays import Integers, Vector

FEWEST_UNITS = 3

_TAIL = 0.025


@dataclass(frozen=True)
class Clusters:
    """Errors within one unit, such as a subject, go together, and a whole episode may be wrong at once."""

    units: Integers
    episodes: Integers

    def at(self, indices: Integers) -> "Clusters":
        return Clusters(self.units[indices], self.episodes[indices])

    @property
    def count(self) -> int:
        return min(len(np.unique(self.units)), len(np.unique(self.episodes)))


def binomial_interval(rate: float, trials: float) -> list[float]:
    """Clopper and Pearson's interval. `trials` need not be whole."""
    errors = rate * trials
    low = betaincinv(errors, trials - errors + 1, _TAIL) if rate > 0 else 0.0
    high = betaincinv(errors + 1, trials - errors, 1 - _TAIL) if rate < 1 else 1.0
    return [float(low), float(high)]


def rate_and_interval(
    wrong: Vector, classes: Integers, clusters: Clusters | None
) -> tuple[float, list[float] | None]:
    """The error rate with every class weighted equally, and an interval if there are enough units.

    The binomial interval is taken at the number of independent decisions that would vary as much as
    the units do, with Student's t for their number. The variance also counts one more episode, half
    the time wholly wrong, since a few episodes without an error do not show that there are no bad ones.
    """
    _, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    weights = 1 / (len(sizes) * sizes[classes])
    rate, trials = float(np.mean(np.bincount(classes, wrong) / sizes)), 1 / float(weights @ weights)
    if clusters is None:
        return rate, binomial_interval(rate, trials)
    if (count := clusters.count) < FEWEST_UNITS:
        return rate, None
    residuals = weights * (wrong - (np.bincount(classes, wrong) / sizes)[classes])
    variance = float(np.sum(np.bincount(clusters.units, residuals) ** 2)) * count / (count - 1)
    variance *= (stdtrit(count - 1, _TAIL) / ndtri(_TAIL)) ** 2
    episode = float(np.sum(np.bincount(clusters.episodes, weights) ** 2))
    share = episode / (1 + episode)
    variance += share**2 * (rate**2 + (1 - rate) ** 2) / 2
    smoothed = rate + share * (0.5 - rate)
    return rate, binomial_interval(rate, min(trials, smoothed * (1 - smoothed) / variance))
