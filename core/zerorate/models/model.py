"""What every model of several hypotheses offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zerorate.arrays import Array, Vector, blocks_of
from zerorate.errors import InputError, listing
from zerorate.models.bases import Basis
from zerorate.models.law import Law


@dataclass(frozen=True)
class Model(ABC):
    """The law of a row under each hypothesis. The first hypothesis is H0."""

    hypotheses: tuple[str, ...]
    nodes: tuple[str, ...]
    priors: Vector

    def __post_init__(self) -> None:
        require_distinct("hypothesis", self.hypotheses)
        require_distinct("node", self.nodes)

    @property
    @abstractmethod
    def bases(self) -> Mapping[str, Basis]:
        """The columns of each node."""

    @property
    @abstractmethod
    def laws(self) -> Sequence[Law]:
        """For each hypothesis, the law of all nodes' columns."""

    @property
    def held_out_laws(self) -> Sequence[Law]:
        """The laws on which figures are measured: other draws, if `laws` are draws."""
        return self.laws

    @property
    def ridge(self) -> float:
        """The penalty that keeps features from fitting the noise in `laws`."""
        return 0.0

    @property
    def quick_without_a_node(self) -> bool:
        """Whether it is cheap to solve again without each node in turn."""
        return len(self.nodes) <= 12

    def laws_of(self, nodes: Sequence[str]) -> tuple[Sequence[Law], Sequence[Law]]:
        """`laws` and `held_out_laws` of some nodes' columns."""
        identity = np.eye(self.laws[0].width)
        chosen = np.hstack([identity[:, self.blocks[node]] for node in nodes])
        laws = [law.project(chosen) for law in self.laws]
        return laws, laws if self.held_out_laws is self.laws else [
            law.project(chosen) for law in self.held_out_laws
        ]

    @abstractmethod
    def draw(self, hypothesis: int, count: int, generator: np.random.Generator) -> dict[str, Array]:
        """Each node's part of `count` rows."""

    @abstractmethod
    def pooled_exponent(self, first: int, second: int, node: str | None = None) -> float | None:
        """The Chernoff information of whole rows, or of one node's part of them. None if unknown."""

    @property
    def blocks(self) -> dict[str, slice]:
        return blocks_of({name: len(basis.constant) for name, basis in self.bases.items()})


def normalised_priors(priors: Sequence[float] | Vector | None, hypotheses: Sequence[str]) -> Vector:
    if len(hypotheses) < 2:
        raise InputError(
            f"A model needs two hypotheses or more, and this one has {listing(hypotheses) or 'none'}."
        )
    weights = np.ones(len(hypotheses)) if priors is None else np.asarray(priors, dtype=np.float64)
    if weights.shape != (len(hypotheses),) or not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f"The priors must be one positive number for each of {listing(hypotheses)}.")
    return weights / weights.sum()


def numeric_array(values: Any, what: str) -> Array:
    """View nested lists or an array as numbers, without copying an array."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{what} has rows of different lengths.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} holds something that is not a number.")
    return array


def finite_array(values: Any, shape: tuple[int, ...], what: str, why: str) -> Array:
    """`why` ends the sentence that says that the shape is wrong."""
    array = numeric_array(values, what)
    if array.shape != shape:
        raise InputError(f"{what} has shape {array.shape}, but {why}.")
    if not np.isfinite(array).all():
        raise InputError(f"{what} holds a number that is not finite.")
    return np.array(array, dtype=np.float64)


def require_distinct(what: str, names: Sequence[str]) -> None:
    if not names or len(set(names)) < len(names):
        raise InputError(
            f"Each {what} needs a name of its own, and the model has {listing(names) or 'none'}."
        )
