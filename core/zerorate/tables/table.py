"""A party's rows, sorted by ID."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from zerorate.arrays import Integers
from zerorate.errors import InputError, listing
from zerorate.studies.schema import Labels, Source
from zerorate.tables.files import array_columns, read_sheet
from zerorate.tables.ids import Ids, canonical_order, take
from zerorate.tables.sheets import Sheet, plain_types, same_name


@dataclass(frozen=True)
class Table:
    """Columns other than the ID, with what is needed to point a user at a cell."""

    origin: str
    ids: Ids
    frame: pl.DataFrame
    lines: Integers | None = None
    categorical: tuple[str, ...] = ()
    symbols: tuple[str, ...] | None = None
    shape: tuple[int, ...] | None = None  # of one row, if it is an image or a window of signal

    @classmethod
    def from_values(cls, origin: str, values: Any) -> Self:
        """An array or a data frame, whose rows are numbered in their order."""
        shape = None
        if not isinstance(values, pl.DataFrame | dict):
            shape, values = np.shape(values)[1:], array_columns(np.asarray(values))
        frame = plain_types(pl.DataFrame(values, strict=False))
        return cls(origin, Ids(frame.height), frame, shape=shape or None)

    def column(self, name: str, rows: Integers | None = None) -> pl.Series:
        self.require_columns([name])
        column = self.frame.get_column(name)
        return column if rows is None else take(column, rows)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Whether its first rows have a comma in a number that cannot be between thousands."""
        text = [column.head(200) for column in self.frame if column.dtype == pl.String]
        return bool(text and pl.concat(text).str.contains(r"^[+\-−]?[\d.]+,(\d{1,2}|\d{4,})$").any())

    def only(self, names: Collection[str]) -> Self:
        """These columns, in the table's own order."""
        kept = [column for column in self.frame if column.name in names]
        return self if len(kept) == self.frame.width else replace(self, frame=pl.DataFrame(kept), shape=None)

    def holding(self, rows: Integers) -> tuple[Self, Integers]:
        return self, rows

    def without(self, name: str) -> Self:
        return replace(self, frame=pl.DataFrame([own for own in self.frame if not same_name(own.name, name)]))

    def require_columns(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self.frame]:
            raise InputError(
                f"{self.origin} has no column {listing(missing)}; "
                f"its columns are {listing(self.frame.columns)}."
            )

    def cell(self, row: int, column: str) -> str:
        """Begin a sentence about one cell."""
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        if self.ids.text is not None and "\n" not in self.ids.text[row]:
            place = f"ID {self.ids.text[row]!r}" + ("" if self.lines is None else f", {place}")
        value = self.frame[row, column]
        found = "an empty cell" if value is None else repr(value)
        return f"{self.origin} has {found} in column {column!r} ({place})"


def read_whole(source: Source) -> Table:
    sheet = read_sheet(source.data, None if source.row_order else source.id)
    if sheet.frame.is_empty():
        raise InputError(f"{source.data} has no rows.")
    if source.row_order:
        table = Table(str(source.data), Ids(sheet.frame.height), sheet.frame, sheet.lines)
    else:
        (ids, order), frame = (
            sorted_by_id(source.data, sheet, source.id),
            _ids_apart(source.data, sheet, source.id)[1],
        )
        rows = Sheet(frame, sheet.lines)
        rows = rows if order is None else rows.at(order)
        table = Table(str(source.data), ids, rows.frame, rows.lines)
    return _laid_out(source, sheet, table)


def as_it_comes(source: Source, sheet: Sheet, positions: Integers, name: str) -> Table:
    """Part of a growing table, in the file's order. Rows with no IDs are named by table and position."""
    if source.row_order:
        ids, frame = f"{name}\n" + pl.Series("id", positions + 1).cast(pl.String), sheet.frame
    else:
        ids, frame = _ids_apart(source.data, sheet, source.id)
    return _laid_out(source, sheet, Table(str(source.data), Ids(len(ids), ids), frame, sheet.lines))


def _laid_out(source: Source, sheet: Sheet, table: Table) -> Table:
    if source.columns is not None:
        table.require_columns(source.columns)
        table = replace(table, frame=pl.DataFrame([table.column(name) for name in source.columns]))
    elif source.time is not None and not isinstance(source, Labels):
        table = table.without(source.time)
    table.require_columns(source.categorical)
    shape = source.shape or (sheet.shape if source.columns is None else None)
    if shape is not None and math.prod(shape) != table.frame.width:
        raise InputError(
            f"{source.data} has {table.frame.width:,} columns, which is not the shape {list(shape)}."
        )
    return replace(table, categorical=source.categorical, symbols=source.symbols, shape=shape)


def _ids_apart(path: Path, sheet: Sheet, id_column: str) -> tuple[pl.Series, pl.DataFrame]:
    names = [name for name in sheet.frame.columns if same_name(name, id_column)]
    if not names:
        raise InputError(
            f"{path} has no column {id_column!r} among {listing(sheet.frame.columns)}; in a study file, name "
            'the ID column with id = "NAME", or match rows by position with row_order = true.'
        )
    if len(names) > 1:
        raise InputError(f"{path} has more than one ID column, {listing(names)}; rename all but one.")
    ids = sheet.frame.get_column(names[0]).cast(pl.String).alias("id")
    if ids.has_nulls():
        unit, places = _places(sheet)
        raise InputError(f"{path} has no ID on {unit} {places[ids.is_null().arg_true()[0]]}.")
    frame = sheet.frame.clone()
    frame.drop_in_place(names[0])  # `drop` would read the name as a pattern
    return ids, frame


def _places(sheet: Sheet) -> tuple[str, Integers]:
    return ("row", np.arange(sheet.frame.height) + 1) if sheet.lines is None else ("line", sheet.lines)


def sorted_by_id(path: Path, sheet: Sheet, id_column: str) -> tuple[Ids, Integers | None]:
    """The IDs in canonical order, and the sheet's row for each, unless it is in that order already."""
    ids = _ids_apart(path, sheet, id_column)[0]
    order = canonical_order(ids)
    ordered = ids if order is None else ids.gather(order)
    if len(repeats := (ordered[1:] == ordered[:-1]).arg_true()):
        unit, places = _places(sheet)
        first, second = places[(ids == ordered[repeats[0]]).arg_true()[:2].to_numpy()]
        raise InputError(
            f"{path} has the ID {ordered[repeats[0]]!r} twice, on {unit}s {first} and {second}; "
            "give each row an ID of its own."
        )
    return Ids(len(ids), ordered), order
