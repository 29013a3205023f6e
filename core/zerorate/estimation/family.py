"""What every family of laws offers. A family never holds the true parameters."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zerorate.arrays import Array, Matrix, Vector, blocks_of
from zerorate.ascent import Regression
from zerorate.errors import InputError, listing, suggestion
from zerorate.models.bases import Basis
from zerorate.models.model import finite_array, require_distinct


class OutsideFamilyError(InputError):
    """The family has no law at these parameters."""


@dataclass(frozen=True)
class Local:
    """The columns at one θ. Their covariance with the score, G, is also the slope of their mean in θ."""

    columns: Regression
    information: Matrix  # Fisher's, of a whole row
    draws: float = math.inf  # how many draws the moments come from, if they are not exact


@dataclass(frozen=True)
class Roles:
    """The nodes and parameters of a family, and what the user knows or wants of them."""

    nodes: tuple[str, ...]
    parameters: tuple[str, ...]
    center: str | None  # the modality that the center holds itself
    weights: Vector  # of each parameter's squared error
    start: Vector | None

    @classmethod
    def of(
        cls,
        nodes: Sequence[str],
        default_names: Sequence[str],
        *,
        parameters: Sequence[str] | None = None,
        center: str | None = None,
        weights: Any = None,
        start: Any = None,
    ) -> Self:
        names = tuple(default_names if parameters is None else parameters)
        require_distinct("node", nodes)
        require_distinct("parameter", names)
        if len(names) != len(default_names):
            raise InputError(
                f"The model has {len(default_names)} parameters, but they are named {listing(names)}."
            )
        if center is not None and center not in nodes:
            raise InputError(f"The center {center!r} is not among the nodes; {suggestion(center, nodes)}")
        weights = np.ones(len(names)) if weights is None else _one_each(weights, names, "weights")
        if weights.min() <= 0:
            raise InputError("The weights must be positive; give a parameter of no interest a small one.")
        return cls(
            tuple(nodes), names, center, weights, None if start is None else _one_each(start, names, "start")
        )

    @property
    def senders(self) -> tuple[str, ...]:
        return tuple(name for name in self.nodes if name != self.center)


@dataclass(frozen=True)
class Family(ABC):
    roles: Roles

    @abstractmethod
    def bases(self, theta: Vector) -> Mapping[str, Basis]:
        """Columns for each node, in whose span good features lie near θ."""

    @abstractmethod
    def local(
        self, theta: Vector, bases: Mapping[str, Basis], mixing: Matrix | None = None, stream: int = 0
    ) -> Local:
        """The moments of the columns, times `mixing`. Where they are sampled, streams are independent."""

    @abstractmethod
    def draw(self, theta: Vector, count: int, generator: np.random.Generator) -> dict[str, Array]:
        """Each node's part of `count` rows."""

    @property
    def linear(self) -> bool:
        """Whether the mean of the family's own columns is linear in θ, and their covariance constant."""
        return False

    def starts(self) -> list[Vector]:
        """Where a search for θ begins."""
        return [np.zeros(len(self.roles.parameters)) if self.roles.start is None else self.roles.start]

    def check(self, theta: Vector) -> None:  # noqa: B027  (only a user's own family can be inconsistent)
        """Refuse a family whose parts disagree at θ."""

    def point(self, theta: Any) -> Vector:
        """A user's θ, checked."""
        if theta is None:
            raise InputError(
                "This needs the model's theta: the parameters at which rows are drawn or risks computed."
            )
        return _one_each(theta, self.roles.parameters, "theta")


LocalAt = Callable[[Vector], Local]


def column_blocks(bases: Mapping[str, Basis]) -> dict[str, slice]:
    return blocks_of({name: len(basis.constant) for name, basis in bases.items()})


def numbered_parameters(count: int) -> list[str]:
    return [f"theta_{index}" for index in range(count)]


def _one_each(values: Any, names: Sequence[str], key: str) -> Vector:
    return finite_array(
        np.atleast_1d(values), (len(names),), f"The model's {key}", f"the parameters are {listing(names)}"
    )
