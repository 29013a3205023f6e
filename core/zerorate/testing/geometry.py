"""The local geometry of two nearby hypotheses (Theorem 2 and Proposition 4 of Xu and Huang)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Vector, blocks_of
from zerorate.classification.h_score import ClassMoments
from zerorate.linalg import RANK_TOLERANCE, solve_damped
from zerorate.models.model import Model


@dataclass(frozen=True)
class LocalGeometry:
    exponent: float  # ‖B_0·φ*‖²/8, which tends to E* as the hypotheses approach each other
    features: dict[str, Vector]  # φ*_k, as coefficients on each node's columns
    contributions: dict[str, float]  # ‖B_k·φ*_k‖²/8, from (41)
    stand_alone: dict[str, float]  # ‖B_kᵀ(ψ_1 − ψ_0)‖²/8, equation (53)


def local_geometry(model: Model, first: int = 0, second: int = 1) -> LocalGeometry:
    """The least-squares fit of (P1 − P0)/P by an additive function, under the midpoint P."""
    moments = ClassMoments.of_laws([model.laws[first], model.laws[second]], np.array([0.5, 0.5]))
    whiteners = {name: moments.whitener_of(block) for name, block in model.blocks.items()}
    white = moments.project(block_diag(*whiteners.values()))
    spans = blocks_of({name: matrix.shape[1] for name, matrix in whiteners.items()})
    difference = white.shifts[1] - white.shifts[0]
    fit = solve_damped(white.covariance, difference, np.ones(len(difference)), RANK_TOLERANCE / 100)
    return LocalGeometry(
        float(difference @ fit) / 8,
        {name: whiteners[name] @ fit[span] for name, span in spans.items()},
        {name: float(fit[span] @ fit[span]) / 8 for name, span in spans.items()},
        {name: float(difference[span] @ difference[span]) / 8 for name, span in spans.items()},
    )
