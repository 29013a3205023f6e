"""The least divergence from a law that gives its columns a certain mean: the rate function."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from zerorate.arrays import Vector
from zerorate.errors import InputError
from zerorate.models.law import Law
from zerorate.models.model import numeric_array
from zerorate.models.table import TableModel
from zerorate.testing.newton import Program


def rate(law: Law, mean: Vector) -> tuple[float, Vector]:
    """min D(Q‖P) over Q with E_Q[z] = mean, which is max over c of c·mean − log E[exp(c·z)]; and that c.

    With indicator columns `mean` is the nodes' types, and this is D* of (16) in Xu and Huang. It is
    infinite if no law on the support of P has that mean.
    """

    def out_of_reach(tilt: Vector) -> bool:
        least, greatest = law.extent(tilt)
        return bool(tilt @ mean > greatest + 1e-9 * (greatest - least + abs(greatest)))

    point = Program([law], [1.0], target=mean).minimise(np.zeros(law.width), out_of_reach)
    return math.inf if out_of_reach(point.coefficients) else max(0.0, -point.value), point.coefficients


def type_divergences(model: TableModel, types: Mapping[str, Any]) -> dict[str, float]:
    """D* of the nodes' types from each hypothesis. A type is a count, or a share, for each symbol."""
    shares = []
    for name, basis in model.bases.items():
        counts = numeric_array(types.get(name, []), f"The type of {name!r}")
        if (
            counts.shape != (basis.symbols,)
            or not (np.isfinite(counts) & (counts >= 0)).all()
            or not counts.any()
        ):
            raise InputError(
                f"The type of {name!r} must be {basis.symbols} counts, none negative and not all 0."
            )
        shares.append(counts / counts.sum())
    return {
        name: rate(law, np.concatenate(shares))[0]
        for name, law in zip(model.hypotheses, model.laws, strict=True)
    }


def rate_above(law: Law, direction: Vector, threshold: float) -> tuple[float, Vector]:
    """The exponent of P(the mean of direction·z ≥ threshold), and the tilt that makes that event typical."""
    exponent, (scale,) = rate(law.project(direction[:, None]), np.array([threshold]))
    return (exponent, scale * direction) if scale > 0 else (0.0, np.zeros(law.width))
