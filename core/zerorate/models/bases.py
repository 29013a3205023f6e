"""Built-in columns of a node's variables. A feature designed at the center travels as an array over them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.capacity import MOST_MODEL_COLUMNS, require_within
from zerorate.errors import InputError, listing
from zerorate.tables import cells
from zerorate.tables.table import Table

_KNOTS = 13
_REACH = 3.3  # the end knots lie as far out as this many deviations of a Gaussian
_MOST_SYMBOLS = 32


def _variables(table: Table, count: int) -> list[str]:
    if table.frame.width != count:
        raise InputError(
            f"The model gives this node {count} variable(s), and {table.origin} has the columns "
            f"{listing(table.frame.columns)}; choose them, in the model's order, with columns = [...]."
        )
    return table.frame.columns


@dataclass(frozen=True)
class Indicators:
    """One column for each symbol of an alphabet."""

    symbols: int
    kind: Literal["indicators"] = "indicators"

    @property
    def constant(self) -> Vector:
        """The coefficients of the function 1."""
        return np.ones(self.symbols)

    @property
    def counts(self) -> Matrix:
        """The mixing that gives a type: the share of each symbol but the last."""
        return np.eye(self.symbols, max(self.symbols - 1, 1))

    def reads_as(self, other: object) -> bool:
        """Whether both take the same kind of rows."""
        return self == other

    def apply(self, table: Table, rows: Integers, mixing: Matrix) -> tuple[Matrix, int]:
        (name,) = _variables(table, 1)
        symbols = table.symbols or tuple(map(str, range(self.symbols)))
        if len(set(symbols)) != self.symbols or len(symbols) != self.symbols:
            raise InputError(
                f"The model has {self.symbols} symbols for this node, and the study lists {listing(symbols)}."
            )
        if (
            table.symbols is None
            and table.column(name).dtype.is_integer()
            and not table.column(name).has_nulls()
        ):
            codes = table.column(name, rows).to_numpy()
        else:
            codes = cells.codes(cells.words(table, name, rows), symbols)
        if (strange := (codes < 0) | (codes >= self.symbols)).any():
            raise InputError(
                f"{table.cell(int(rows[strange.argmax()]), name)}, which is not among the symbols "
                f"{listing(symbols)}; list the node's symbols, in the table's order, with symbols = [...]."
            )
        return mixing.take(codes, axis=0), 0


class _OfNumbers(ABC):
    @property
    @abstractmethod
    def variables(self) -> int: ...

    @abstractmethod
    def columns(self, values: Matrix) -> Matrix: ...

    def reads_as(self, other: object) -> bool:
        return isinstance(other, _OfNumbers) and other.variables == self.variables

    def apply(self, table: Table, rows: Integers, mixing: Matrix) -> tuple[Matrix, int]:
        values = cells.numbers(table, _variables(table, self.variables), rows, allow_empty=False)
        return self.columns(values) @ mixing, 0


@dataclass(frozen=True)
class Polynomial(_OfNumbers):
    """1, the standardised variables and, at degree 2, their products."""

    center: Vector
    scale: Vector
    degree: int
    kind: Literal["polynomial"] = "polynomial"

    @property
    def factors(self) -> Integers:
        """For each column, the two entries of (1, x_1, x_2, …) whose product it is."""
        size = len(self.center) + 1
        return np.array(np.triu_indices(size) if self.degree == 2 else ([0] * size, range(size)))

    @property
    def constant(self) -> Vector:
        return (self.factors[1] == 0).astype(np.float64)

    @property
    def variables(self) -> int:
        return len(self.center)

    def columns(self, values: Matrix) -> Matrix:
        terms = np.hstack([np.ones((len(values), 1)), (values - self.center) / self.scale])
        return terms if self.degree == 1 else terms[:, self.factors[0]] * terms[:, self.factors[1]]


@dataclass(frozen=True)
class Splines(_OfNumbers):
    """Piecewise linear functions of each variable, and products of pairs. All are flat past the end knots."""

    knots: Vector  # those of each variable in turn
    counts: tuple[int, ...]
    kind: Literal["splines"] = "splines"

    @classmethod
    def fit(cls, values: Matrix, knots: int = _KNOTS) -> Self:
        """A variable with few values has a knot at each; any other, at quantiles that reach its tails."""
        levels = ndtr(np.linspace(-_REACH, _REACH, knots))
        found = []
        for column in values.T:
            distinct = np.unique(column)
            spread = np.unique(np.quantile(column, levels, method="nearest"))
            found.append(distinct if len(distinct) <= _MOST_SYMBOLS else spread)
        return cls(np.concatenate(found).astype(np.float64), tuple(map(len, found)))

    @property
    def constant(self) -> Vector:
        width = len(self.knots) + math.comb(len(self.counts), 2)
        return (np.arange(width) < self.counts[0]).astype(np.float64)

    def columns(self, values: Matrix) -> Matrix:
        hats, scaled = [], []
        for column, knots in zip(values.T, np.split(self.knots, np.cumsum(self.counts)[:-1]), strict=True):
            position = np.interp(column, knots, np.arange(len(knots)))
            hats.append(np.maximum(1 - np.abs(position[:, None] - np.arange(len(knots))), 0))
            scaled.append(np.interp(column, knots[[0, -1]], (-_REACH, _REACH)))
        return np.column_stack([*hats, *(first * second for first, second in combinations(scaled, 2))])

    @property
    def variables(self) -> int:
        return len(self.counts)


@dataclass(frozen=True)
class Network(_OfNumbers):
    """1, the scaled variables, and the second of two tanh layers. A layer's first row is its bias."""

    center: Vector
    scale: Vector
    first: Matrix
    second: Matrix
    kind: Literal["network"] = "network"

    @staticmethod
    def scaling(values: Matrix) -> tuple[Vector, Vector]:
        """A center and a scale that heavy tails do not upset."""
        low, middle, high = np.quantile(values, [0.16, 0.5, 0.84], axis=0)
        return middle, np.where(
            high > low, (high - low) / 2, values.std(axis=0) + (np.ptp(values, axis=0) == 0)
        )

    @staticmethod
    def inputs(values: Matrix, center: Vector, scale: Vector) -> Matrix:
        return np.clip((values - center) / scale, -2 * _REACH, 2 * _REACH)

    @property
    def variables(self) -> int:
        return len(self.center)

    @property
    def constant(self) -> Vector:
        return np.eye(1, 1 + self.variables + self.second.shape[1])[0]

    def columns(self, values: Matrix) -> Matrix:
        hidden = inputs = self.inputs(values, self.center, self.scale)
        for layer in (self.first, self.second):
            hidden = np.tanh(layer[0] + hidden @ layer[1:])
        return np.hstack([np.ones((len(values), 1)), inputs, hidden])


Basis = Indicators | Polynomial | Splines | Network


def checked_width(bases: Iterable[Basis]) -> int:
    """The columns of all nodes together, refused if they are too many for the solvers."""
    width = sum(len(basis.constant) for basis in bases)
    require_within(width, MOST_MODEL_COLUMNS, "The nodes' variables need {} columns", "use fewer variables")
    return width
