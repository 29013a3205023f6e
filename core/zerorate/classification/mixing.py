"""Mixing matrices for the columns that nodes learned from labels."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Array, Matrix, Vector, blocks_of
from zerorate.classification.h_score import BudgetedFeatures, maximise_h_score
from zerorate.classification.heads import Examples, cross_validate_mcr
from zerorate.federation.columns import DesignRows
from zerorate.learners.targets import class_scores, contrasts
from zerorate.report import Report
from zerorate.studies.schema import Budget


def features_of_columns(
    columns: Mapping[str, Matrix], examples: Examples, budgets: Mapping[str, Budget], seed: int
) -> BudgetedFeatures:
    """Maximise the H-score over the nodes' columns, which `examples` holds side by side."""
    varying = {name: contrasts(matrix.shape[1]) for name, matrix in columns.items()}
    found = maximise_h_score(
        examples.moments().project(block_diag(*varying.values())),
        blocks_of({name: matrix.shape[1] for name, matrix in varying.items()}),
        {name: budget.dims for name, budget in budgets.items()},
        seed,
        tolerance=1e-5,
    )
    mixing = {name: (varying[name] @ matrix).astype(np.float32) for name, matrix in found.mixing.items()}
    return BudgetedFeatures(mixing, found.h_score)


def votes_of(mixing: Mapping[str, Matrix]) -> Array:
    """For each node, the weights that turn the stacked features back into that node's class scores."""
    blocks = blocks_of({name: matrix.shape[1] for name, matrix in mixing.items()})
    scores = [matrix.T @ class_scores(len(matrix)) for matrix in mixing.values()]
    votes = np.zeros((len(mixing), sum(map(len, scores)), scores[0].shape[1]))
    for vote, block, own in zip(votes, blocks.values(), scores, strict=True):
        vote[block] = own
    return votes


def accuracies_alone(rows: DesignRows, weights: Vector) -> Report:
    """Each node's accuracy from its own columns, on held-out training rows."""
    alone = {
        name: cross_validate_mcr(Examples(columns, rows.labels, weights, len(rows.classes)), rows.folds)
        for name, columns in rows.columns.items()
    }
    return {"single_node_held_out_accuracies": alone}
