"""Spending a total of bits on one code from each of the most useful nodes."""

from collections.abc import Iterator, Mapping

import numpy as np

from zerorate.arrays import Matrix
from zerorate.codebook import Codebook
from zerorate.federation.columns import DesignRows
from zerorate.learners.blend import fit_blend
from zerorate.learners.targets import class_scores

_MOST_NODES_RANKED_TOGETHER = 8
_MOST_WAYS = 3


def ways_to_code(rows: DesignRows, total: int) -> Iterator[dict[str, int]]:
    """Bits by node: the total, shared evenly by as many nodes as can about name a class with their share."""
    naming = (len(rows.classes) - 1).bit_length()
    most, ranked = min(max(naming + 2, 5), 8), _ranked(rows, max(total // naming, 1))
    fewest_nodes, most_nodes = -(-total // most), len(ranked)
    for chosen in np.unique(np.linspace(min(fewest_nodes, most_nodes), most_nodes, _MOST_WAYS).round()):
        each, extra = divmod(total, int(chosen))
        bits = {name: min(each + (rank < extra), most) for rank, name in enumerate(ranked[: int(chosen)])}
        yield {name: bits[name] for name in rows.columns if name in bits}


def codebooks_of(
    rows: DesignRows, mixing: Mapping[str, Matrix], bits: Mapping[str, int]
) -> dict[str, Codebook]:
    books = {}
    for name, matrix in mixing.items():
        features = rows.columns[name] @ matrix
        alone = fit_blend([features @ matrix.T], rows.targets, signed=True, weights=rows.weights)
        gate = np.vstack([matrix.T * alone.shares, alone.bias]) @ class_scores(len(matrix))
        books[name] = Codebook.fit(features, gate, bits[name])
    return books


def _ranked(rows: DesignRows, count: int) -> list[str]:
    """Each next node is the one that lowers the loss of a vote the most. One that hardly does is left out."""

    def loss(names: list[str]) -> float:
        members = [rows.columns[name] for name in names]
        blend = fit_blend(members, rows.targets, signed=True, weights=rows.weights)
        return float(rows.weights @ rows.targets.losses(blend.scores(members))[0])

    rest = sorted(rows.columns, key=lambda name: loss([name]))
    ranked, chance = [rest.pop(0)], 2 * rows.targets.columns.shape[1] / len(rows.labels)
    reached = loss(ranked)
    while rest and len(ranked) < count:
        tried = rest if len(rows.columns) <= _MOST_NODES_RANKED_TOGETHER else rest[:1]
        lowered, name = min((loss([*ranked, name]), name) for name in tried)
        rest.remove(name)
        if lowered < reached - chance * min(reached, 1):
            ranked, reached = [*ranked, name], lowered
    return ranked
