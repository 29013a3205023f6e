"""Scaling margins into evidence, so that Ville's inequality bounds the errors of a rule that stops early."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from zerorate.arrays import Vector
from zerorate.models.law import Law, moments_of
from zerorate.testing.margins import Margins
from zerorate.testing.outcomes import listed, sampled
from zerorate.testing.rates import DRAWS, Rounding, positive_root


def received_means(law: Law, rows: int, rounding: Rounding | None, generator: np.random.Generator) -> Vector:
    """The expectation of what the center receives for a block."""
    if rounding is None:
        return moments_of(law).mean
    return rounding(law.draw_means(np.zeros(law.width), rows, 4 * DRAWS, generator)).mean(axis=0)


def balanced(margins: Margins, means: Sequence[Vector]) -> Margins:
    """Put each boundary midway between its hypotheses. Coarse quantising can leave both on one side."""
    middles = np.zeros_like(margins.offsets)
    for i, j in combinations(range(margins.count), 2):
        middles[i, j] = margins.of_pair(i, j, (means[i] + means[j]) / 2)
    return margins.shifted(-middles)


def evidence_scale(
    law: Law,
    direction: Vector,
    offset: float,
    rows: int,
    rounding: Rounding | None,
    generator: np.random.Generator,
) -> float:
    """The a > 0 with E[exp(a·S)] = 1, for S a block's sum of direction·z + offset. Sampling errs low."""
    line = law.project(direction[:, None])

    def excess(scale: float) -> float:
        tilt = np.array([scale])
        return min(line.cumulant(tilt) + scale * offset + 2 * line.cumulant_error(tilt), 1e6)

    if rounding is None:
        return positive_root(excess, 1.0)
    tilts = [share * direction for share in (0.0, 0.5, 1.0)]
    outcomes = listed(law, rows, 10 * DRAWS) or sampled(law, rows, tilts, 4 * DRAWS, generator)
    sums, weights = rows * (rounding(outcomes.means) @ direction + offset), np.exp(outcomes.log_weights)
    doubt = 2 * rows * line.cumulant_error(np.ones(1))

    def quantised_excess(scale: float) -> float:
        # E[exp(a·S)] − 1 is estimated as E[exp(a·S) − 1], whose error vanishes with a.
        terms = np.exp(np.minimum(outcomes.log_weights + scale * sums, 300)) - weights
        return float(terms.sum() + 3 * outcomes.sampled * terms.std() * math.sqrt(len(terms)) + doubt * scale)

    return positive_root(quantised_excess, 1.0)
