"""A file's rows as they stand in it, whatever its format."""

import csv
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from zerorate.arrays import Integers
from zerorate.capacity import MOST_COLUMNS, require_within
from zerorate.errors import InputError, listing

LINES_SEARCHED_FOR_HEADER = 30


@dataclass(frozen=True)
class Sheet:
    """A file's rows in the file's order. Text is trimmed, and an empty cell is null."""

    frame: pl.DataFrame
    lines: Integers | None  # where each row stands in a file that has lines
    shape: tuple[int, ...] | None = None  # of one row of an array

    def at(self, rows: Integers | slice) -> "Sheet":
        return Sheet(
            self.frame[rows] if self.frame.width else self.frame,
            None if self.lines is None else self.lines[rows],
            self.shape,
        )

    @staticmethod
    def joined(sheets: Sequence["Sheet"]) -> "Sheet":
        lines = [sheet.lines for sheet in sheets if sheet.lines is not None]
        frame = pl.concat([sheet.frame for sheet in sheets])
        return Sheet(frame, np.concatenate(lines) if lines else None, sheets[0].shape)


def same_name(first: str, second: str) -> bool:
    return first.strip().casefold() == second.strip().casefold()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error).splitlines()[0]}.") from error


def plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Leave numbers as they are, and make all else trimmed text."""
    return frame.with_columns((~cs.numeric()).cast(pl.String).str.strip_chars().replace("", None))


def names_ids(cells: tuple[str | None, ...] | list[str], id_column: str | None) -> bool:
    return id_column is not None and any(cell and same_name(cell, id_column) for cell in cells)


def require_few_columns(path: Path, count: int) -> None:
    require_within(count, MOST_COLUMNS, f"{path} has {{}} columns", "give each event a row, not a column")


def under_header(path: Path, cells: pl.DataFrame, skipped: int) -> Sheet:
    """Name the columns after the first row. Blank rows go, and so do unnamed columns such as an index."""
    cells = plain_types(cells)
    names = {key: name for key, name in cells.row(0, named=True).items() if name is not None}
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {listing(repeated)}; rename them.")
    if not names:
        raise InputError(f"{path} has no header; put the column names on its first line.")
    frame = cells[1:].select(pl.col(key).alias(name) for key, name in names.items())
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return Sheet(frame.filter(filled), np.flatnonzero(filled.to_numpy()) + skipped + 2)
