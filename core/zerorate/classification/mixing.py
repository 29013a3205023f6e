"""Mixing matrices for the columns that nodes learned from labels."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Array, Matrix, blocks_of
from zerorate.classification.h_score import BudgetedFeatures, ClassMoments, maximise_h_score
from zerorate.classification.heads import Examples
from zerorate.federation.sharing import share_out
from zerorate.learners.targets import class_scores, contrasts, target_count


def features_of_columns(examples: Examples, dims: Mapping[str, int | None], seed: int) -> BudgetedFeatures:
    """Maximise the H-score over the columns of the nodes in `dims`, which `examples` holds side by side.

    A node with no budget keeps every contrast of its columns. It knows that mixing, which need not be sent.
    """
    moments, blocks, varying = _contrasted(examples, list(dims))
    if all(count is None or count >= varying.shape[1] for count in dims.values()):
        return BudgetedFeatures(dict.fromkeys(dims, varying), moments.h_score())
    found = maximise_h_score(moments, blocks, dims, seed, tolerance=1e-5)
    mixing = {name: (varying @ matrix).astype(np.float32) for name, matrix in found.mixing.items()}
    return BudgetedFeatures(mixing, found.h_score)


def shared_dims(examples: Examples, dims: Mapping[str, int | None], total: int) -> dict[str, int]:
    moments, blocks, varying = _contrasted(examples, list(dims))
    most = {name: count or varying.shape[1] for name, count in dims.items()}
    return share_out(moments.regression, blocks, most, total, len(examples.labels))


def _contrasted(examples: Examples, names: list[str]) -> tuple[ClassMoments, dict[str, slice], Matrix]:
    varying = contrasts(target_count(examples.classes))
    moments = examples.moments().project(block_diag(*[varying] * len(names)))
    return moments, blocks_of(dict.fromkeys(names, len(varying.T))), varying


def votes_of(mixing: Mapping[str, Matrix]) -> Array:
    """For each node, the weights that turn the stacked features back into that node's class scores."""
    blocks = blocks_of({name: matrix.shape[1] for name, matrix in mixing.items()})
    scores = [matrix.T @ class_scores(len(matrix)) for matrix in mixing.values()]
    votes = np.zeros((len(mixing), sum(map(len, scores)), scores[0].shape[1]))
    for vote, block, own in zip(votes, blocks.values(), scores, strict=True):
        vote[block] = own
    return votes
