"""What each node is worth on held-out training rows: alone, and by what is lost without it."""

from collections.abc import Mapping

import numpy as np

from zerorate.arrays import Matrix, Vector
from zerorate.federation.columns import DesignRows
from zerorate.learners.blend import fit_blend
from zerorate.learners.targets import log_probabilities
from zerorate.report import Report

_MOST_NODES_REFITTED = 12


def worth_of(rows: DesignRows, weights: Vector) -> Report:
    """Accuracy, or R² for numbers, of a weighted vote of the nodes. It has too few shares to overfit."""

    def fitted(columns: Mapping[str, Matrix]) -> Matrix:
        members = list(columns.values()) or [np.zeros(rows.targets.columns.shape)]
        return fit_blend(members, rows.targets, signed=True, weights=weights).scores(members)

    def quality(scores: Matrix) -> float:
        if rows.classes:
            return float(np.average(log_probabilities(scores).argmax(axis=1) == rows.labels, weights=weights))
        return float(1 - np.sum((rows.targets.columns - scores) ** 2) / np.sum(rows.targets.centred**2))

    members = list(rows.columns.values())
    blend = fit_blend(members, rows.targets, signed=True, weights=weights)
    scores = blend.scores(members)
    together, worth = quality(scores), {}
    for share, (name, own) in zip(blend.shares, rows.columns.items(), strict=True):
        # Among many nodes a refit changes little, and their number would be squared in the time.
        others = {other: matrix for other, matrix in rows.columns.items() if other != name}
        rest = (
            fitted(others)
            if len(members) <= _MOST_NODES_REFITTED
            else scores - share * (own - own.mean(axis=0))
        )
        worth[name] = {
            "alone": quality(fitted({name: rows.first[name]})),
            "lost_without": together - quality(rest),
        }
    return {"worth": worth}
