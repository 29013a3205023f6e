"""From a node's cells to a matrix of numbers of similar size."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.tables import cells
from zerorate.tables.table import Table

MOST_CATEGORIES = 200  # in one column; rarer ones are left to share the all-zero code

_MOST_DEVIATIONS = 8.0  # one wild cell must not swamp a mean
_FLAG = np.sqrt(0.5)  # two different categories lie as far apart as one deviation


@dataclass(frozen=True)
class Categories:
    column: str
    encoded: tuple[str, ...]
    rare: tuple[str, ...]


@dataclass(frozen=True)
class Encoder:
    """Numbers are standardised, with a flag where some were empty. Categories become indicators."""

    numeric: tuple[str, ...]
    means: Vector
    deviations: Vector
    flagged: Integers
    categorical: tuple[Categories, ...]

    @classmethod
    def fit(cls, table: Table, rows: Integers) -> Self:
        """Columns go in order of name, and those that cannot tell rows apart are left out."""
        names = sorted(table.frame.columns)
        numeric = [name for name in names if cells.holds_numbers(table, name, rows)]
        values = cells.numbers(table, numeric, rows)
        empty = np.isnan(values)
        filled = np.maximum((~empty).sum(axis=0), 1)
        means = np.nansum(values, axis=0) / filled
        deviations = np.sqrt(np.nansum((values - means) ** 2, axis=0) / filled)
        varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
        flagged = (empty.sum(axis=0) > 0) & (empty.sum(axis=0) < len(rows))
        kept = varies | flagged
        found = (_categories(table, name, rows) for name in sorted(set(names) - set(numeric)))
        return cls(
            tuple(name for name, keep in zip(numeric, kept, strict=True) if keep),
            means[kept],
            np.where(varies, deviations, 1.0)[kept],
            np.flatnonzero(flagged[kept]),
            tuple(categories for categories in found if categories is not None),
        )

    @classmethod
    def of_grid(cls, table: Table, rows: Integers) -> Self:
        """For images and signals: every column, in the table's order, on one scale."""
        values, width = cells.numbers(table, table.frame.columns, rows), table.frame.width
        known = np.append(values[~np.isnan(values)], 0.0)
        scaling = np.full(width, known.mean()), np.full(width, known.std() or 1.0)
        return cls(tuple(table.frame.columns), *scaling, np.zeros(0, dtype=np.int64), ())

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.numeric, *(categories.column for categories in self.categorical))

    def encode(self, table: Table, rows: Integers) -> tuple[Matrix, int]:
        """The matrix, and how many cells held a category not seen in design."""
        table.require_columns(self.columns)
        values = cells.numbers(table, self.numeric, rows)
        values -= self.means
        values /= self.deviations
        empty = np.isnan(values)
        np.copyto(values, 0, where=empty)
        parts = [np.clip(values, -_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=values), empty[:, self.flagged]]
        unknown = 0
        for categories in self.categorical:
            codes = cells.codes(
                cells.words(table, categories.column, rows), categories.encoded + categories.rare
            )
            parts.append((codes[:, None] == np.arange(len(categories.encoded))) * np.float32(_FLAG))
            unknown += int((codes < 0).sum())
        return np.concatenate(parts, axis=1, dtype=np.float32), unknown


def _categories(table: Table, name: str, rows: Integers) -> Categories | None:
    counts = cells.words(table, name, rows).alias("word").value_counts()
    counts = counts.sort("count", "word", descending=[True, False])
    repeated = counts.filter(pl.col("count") > 1)
    if counts.height < 2 or repeated.filter(pl.col("word") != "").is_empty():
        return None
    encoded = min(repeated.height, MOST_CATEGORIES)
    return Categories(name, tuple(counts["word"][:encoded]), tuple(counts["word"][encoded:]))
