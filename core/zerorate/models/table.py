"""Probability tables, with one axis for each node."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import brentq

from zerorate.arrays import Array, Matrix, Vector
from zerorate.capacity import MOST_MODEL_COLUMNS, MOST_TABLE_CELLS, require_within
from zerorate.errors import InputError, listing
from zerorate.models.bases import Indicators
from zerorate.models.columns import Cells
from zerorate.models.model import Model, normalised_priors, numeric_array
from zerorate.models.rows import RowLaw

_MOST_CELLS_WITHOUT_A_NODE = 1_000_000  # summed over the nodes: each needs a solution of its own


@dataclass(frozen=True)
class TableModel(Model):
    tables: Array  # the first axis is the hypothesis

    @classmethod
    def of(
        cls, tables: Mapping[str, Any], nodes: Sequence[str], priors: Sequence[float] | None = None
    ) -> Self:
        """From weights that need not sum to 1. The first table is H0."""
        shares = normalised_priors(priors, list(tables))
        arrays = {name: numeric_array(table, f"The table {name!r}") for name, table in tables.items()}
        _require_shapes(arrays, nodes)
        stacked = np.stack([probabilities(name, array) for name, array in arrays.items()])
        return cls(tuple(tables), tuple(nodes), shares, stacked)

    @property
    def bases(self) -> dict[str, Indicators]:
        return {name: Indicators(size) for name, size in zip(self.nodes, self.tables.shape[1:], strict=True)}

    @cached_property
    def laws(self) -> list[RowLaw]:
        return [RowLaw(Cells(table.shape), table.ravel()) for table in self.tables]

    @property
    def quick_without_a_node(self) -> bool:
        return sum(self.tables[0].size / size for size in self.tables.shape[1:]) <= _MOST_CELLS_WITHOUT_A_NODE

    def laws_of(self, nodes: Sequence[str]) -> tuple[list[RowLaw], list[RowLaw]]:
        others = tuple(axis + 1 for axis, node in enumerate(self.nodes) if node not in nodes)
        laws = [RowLaw(Cells(table.shape), table.ravel()) for table in self.tables.sum(axis=others)]
        return laws, laws

    def marginals(self, node: str | None) -> Matrix:
        """For each hypothesis, the law of one node's symbol, or with None of the whole cell."""
        if node is None:
            return self.tables.reshape(len(self.tables), -1)
        axis = self.nodes.index(node) + 1
        before = math.prod(self.tables.shape[1:axis])
        return (
            self.tables.reshape(len(self.tables), before, self.tables.shape[axis], -1).sum(axis=1).sum(axis=2)
        )

    def pooled_exponent(self, first: int, second: int, node: str | None = None) -> float:
        laws = self.marginals(node)
        return chernoff_information(laws[first], laws[second])

    def pooled_h_score(self, node: str | None = None) -> float:
        """½ Σ_y P(y)·χ²(P_y, P): the H-score of every function of the cell, or of one node's symbol."""
        laws = self.marginals(node)
        mixture = self.priors @ laws
        seen = mixture > 0
        return float(self.priors @ ((laws - mixture)[:, seen] ** 2 / mixture[seen]).sum(axis=1)) / 2

    def draw(self, hypothesis: int, count: int, generator: np.random.Generator) -> dict[str, Array]:
        return dict(zip(self.nodes, draw_symbols(self.tables[hypothesis], count, generator), strict=True))


def draw_symbols(table: Array, count: int, generator: np.random.Generator) -> list[Array]:
    """Each axis's symbol in `count` cells drawn from a table."""
    cumulative = np.cumsum(table.ravel())
    cells = np.searchsorted(cumulative / cumulative[-1], generator.random(count), side="right")
    return [
        column.astype(np.min_scalar_type(max(table.shape))) for column in np.unravel_index(cells, table.shape)
    ]


def chernoff_information(first: Vector, second: Vector) -> float:
    """−min over s in [0, 1] of log Σ first^(1−s)·second^s. It is infinite for disjoint supports."""
    shared = (first > 0) & (second > 0)
    if not shared.any():
        return math.inf
    ratio, mass = np.log(second[shared]) - np.log(first[shared]), first[shared].sum()
    law = RowLaw(Cells(ratio.shape), first[shared] / mass)

    def slope(s: float) -> float:
        return float(law.tilted_weights(s * ratio)[1] @ ratio)

    s = 0.0 if slope(0) >= 0 else 1.0 if slope(1) <= 0 else brentq(slope, 0, 1, xtol=1e-9)
    lost = -np.log(mass) if first[~shared].any() else 0.0
    exponent = float(lost - law.cumulant(s * ratio))
    return exponent if exponent > 1e-28 else 0.0


def _require_shapes(arrays: Mapping[str, Array], nodes: Sequence[str]) -> None:
    (first, reference), *_ = arrays.items()
    for name, array in arrays.items():
        if array.ndim != len(nodes) or not array.size:
            raise InputError(
                f"The table {name!r} has shape {array.shape}, "
                f"but needs one axis for each of {listing(nodes)}."
            )
        if array.shape != reference.shape:
            raise InputError(
                f"The table {name!r} has shape {array.shape}, but {first!r} has shape {reference.shape}."
            )
    require_small_tables(len(arrays), reference.shape)


def require_small_tables(count: int, shape: tuple[int, ...]) -> None:
    advice = "merge symbols, or describe the model by a sampler"
    require_within(count * math.prod(shape), MOST_TABLE_CELLS, "The tables have {} cells in all", advice)
    require_within(sum(shape), MOST_MODEL_COLUMNS, "The nodes have {} symbols in all", advice)


def probabilities(name: str, weights: Array) -> Array:
    weights = np.asarray(weights, dtype=np.float64)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        place = np.argwhere(bad)[0].tolist()
        raise InputError(
            f"The table {name!r} has the weight {weights[tuple(place)]:g} at {place}; "
            "weights must be finite and not negative."
        )
    if not weights.any():
        raise InputError(f"Every weight in the table {name!r} is 0.")
    scaled = weights / weights.max()
    return scaled / scaled.sum()
