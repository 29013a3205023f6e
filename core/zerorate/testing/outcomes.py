"""The law of a batch's means, as weighted outcomes: all of them, or an importance sample."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from zerorate.arrays import Mask, Matrix, Vector
from zerorate.linalg import solve_damped
from zerorate.models.law import Law

_SCOUTING_DRAWS = 2400
_SCOUTING_ROUNDS = 5
_SCOUTS = 12


@dataclass(frozen=True)
class Outcomes:
    means: Matrix
    log_weights: Vector
    sampled: bool

    def expectation(self, log_values: Vector) -> tuple[float, float]:
        """E[exp(log_values)], and its standard error."""
        logs = self.log_weights + log_values
        if (peak := logs.max()) == -math.inf:
            return 0.0, 0.0
        terms, scale = np.exp(logs - peak), math.exp(min(peak, 600))
        return scale * float(terms.sum()), scale * float(terms.std()) * math.sqrt(len(terms)) * self.sampled

    def probability(self, event: Mask) -> tuple[float, float]:
        return self.expectation(np.where(event, 0.0, -math.inf))


def listed(law: Law, rows: int, most: int) -> Outcomes | None:
    found = law.all_means(rows, most)
    return None if found is None else Outcomes(*found, sampled=False)


def sampled(
    law: Law, rows: int, tilts: Sequence[Vector], draws: int, generator: np.random.Generator
) -> Outcomes:
    """Draw equally from each tilted law, and weight by the law's density over that of their mixture."""
    cumulants = np.array([law.cumulant(tilt) for tilt in tilts])
    usable = np.array(tilts)[np.isfinite(cumulants)]
    each = draws // len(usable) + 1
    means = np.vstack([law.draw_means(tilt, rows, each, generator) for tilt in usable])
    ratios = rows * (means @ usable.T - cumulants[np.isfinite(cumulants)])
    return Outcomes(means, -logsumexp(ratios, axis=1) - math.log(each), sampled=True)


def scout(
    law: Law,
    rows: int,
    tilts: Sequence[Vector],
    event: Callable[[Matrix], Mask],
    generator: np.random.Generator,
) -> list[Vector]:
    """Tilts toward the likeliest parts of an event whose shape is not known, by population Monte Carlo.

    Coarse quantising opens ways to err that need only some of the nodes to stray, and the tilts of the
    unquantised rule would miss them.
    """
    base = np.mean(tilts, axis=0) / 2
    local = law.tilted(base)
    anchors = [np.zeros(law.width), *tilts]
    population = [share * tilt for tilt in tilts for share in (0.5, 1.5)]
    population += [
        tilts[index % len(tilts)] * generator.uniform(-0.5, 2, law.width) for index in range(2 * _SCOUTS)
    ]
    for _ in range(_SCOUTING_ROUNDS):
        outcomes = sampled(law, rows, anchors + population, _SCOUTING_DRAWS, generator)
        hits = np.flatnonzero(event(outcomes.means))
        if not len(hits):
            population = [1.5 * tilt for tilt in population]
            continue
        # Sampling without replacement, on softened weights, keeps several ways to err in view.
        keys = outcomes.log_weights[hits] / 2 + generator.gumbel(size=len(hits))
        targets = outcomes.means[hits[np.argsort(-keys)[:_SCOUTS]]]
        moves = solve_damped(local.covariance, (targets - local.mean).T, local.second_moments, 1e-9)
        population = list(base + moves.T)
    return anchors + population
