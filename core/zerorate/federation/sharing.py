"""Sharing one total of numbers, or of bits, among the nodes."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag

from zerorate.ascent import Regression
from zerorate.linalg import RANK_TOLERANCE, solve_damped
from zerorate.studies.settings import Settings

DEFAULT_BITS = 8

_BITS_TRIED = (8, 6, 4, 3, 2)
_CHANCE = 3.0  # a feature must explain this many times what one of pure noise would


def ways_to_spend(settings: Settings) -> list[tuple[int, int | None]]:
    """Pairs of a total of numbers and the bits of each, to be compared on held-out rows."""
    if settings.total_bits is None:
        return [(settings.total_dims or 0, settings.bits)]
    tried = (
        [settings.bits]
        if settings.bits
        else [bits for bits in _BITS_TRIED if bits <= settings.total_bits] or [1]
    )
    return [
        (min(settings.total_bits // bits, settings.total_dims or settings.total_bits), bits) for bits in tried
    ]


def share_out(
    columns: Regression, blocks: Mapping[str, slice], most: Mapping[str, int], total: int, rows: int
) -> dict[str, int]:
    """Give one number at a time to the node that then explains most. A node that adds nothing gets none."""
    whiteners = [columns.part(block).whitener() for block in blocks.values()]
    white, edges = (
        columns.project(block_diag(*whiteners)),
        np.cumsum([0, *(own.shape[1] for own in whiteners)]),
    )
    covariance, cross, counts = white.covariance.copy(), white.cross.copy(), dict.fromkeys(blocks, 0)
    for given in range(total):
        offers = []
        for name, own in zip(blocks, map(slice, edges[:-1], edges[1:]), strict=True):
            if counts[name] < min(most[name], width := own.stop - own.start):
                fit = solve_damped(covariance[own, own], cross[own], np.ones(width), 1e4 * RANK_TOLERANCE)
                values, vectors = np.linalg.eigh(cross[own].T @ fit)
                offers.append((float(values[-1]), name, own, fit @ vectors[:, -1]))
        if not offers:
            break
        gain, name, own, direction = max(offers, key=lambda offer: offer[0])
        if gain <= (_CHANCE * (len(direction) + cross.shape[1]) / rows if given else 0):
            break
        counts[name] += 1
        shared = covariance[:, own] @ direction
        variance = float(direction @ shared[own])
        cross -= np.outer(shared, direction @ cross[own]) / variance
        covariance -= np.outer(shared, shared) / variance
    return {name: count for name, count in counts.items() if count} or {next(iter(blocks)): 1}
