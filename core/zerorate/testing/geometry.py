"""The local geometry of two nearby hypotheses (Theorem 2 and Proposition 4 of Xu and Huang)."""

from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Vector
from zerorate.classification.h_score import ClassMoments
from zerorate.models.model import Model


@dataclass(frozen=True)
class LocalGeometry:
    exponent: float  # ‖B_0·φ*‖²/8, which tends to E* as the hypotheses approach each other
    features: dict[str, Vector]  # φ*_k, as coefficients on each node's columns
    contributions: dict[str, float]  # ‖B_k·φ*_k‖²/8, from (41)
    stand_alone: dict[str, float]  # ‖B_kᵀ(ψ_1 − ψ_0)‖²/8, equation (53)


def local_geometry(model: Model, first: int = 0, second: int = 1) -> LocalGeometry:
    """The least-squares fit of (P1 − P0)/P by an additive function, under the midpoint P.

    With equal priors its ‖B_0·φ*‖²/8 is the H-score (Proposition 2).
    """
    moments = ClassMoments.of_laws([model.laws[first], model.laws[second]], np.array([0.5, 0.5]))
    fit = moments.regression.fit() @ np.array([-1.0, 1.0]) / np.sqrt(0.5)
    features = {name: fit[block] for name, block in model.blocks.items()}
    return LocalGeometry(
        moments.h_score(),
        features,
        {
            name: float(fit[own] @ moments.covariance[own, own] @ fit[own]) / 8
            for name, own in model.blocks.items()
        },
        {name: moments.h_score(block) for name, block in model.blocks.items()},
    )
