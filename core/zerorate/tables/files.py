"""The one place where a file becomes columns: delimited text, gzip, Parquet, Arrow, `.xlsx` or NumPy."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from zerorate.arrays import Array, Integers
from zerorate.errors import InputError, listing

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".arrow", ".xlsx", ".npz", ".npy")
IDS_SUFFIX = ".ids.npy"  # the IDs of NAME.npy

_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 30


@dataclass(frozen=True)
class Sheet:
    """A file's rows in the file's order. Text is trimmed, and an empty cell is null."""

    frame: pl.DataFrame
    lines: Integers | None  # where each row stands in a file that has lines
    shape: tuple[int, ...] | None = None  # of one row of an array

    def at(self, rows: Integers | slice) -> "Sheet":
        return Sheet(self.frame[rows], None if self.lines is None else self.lines[rows], self.shape)

    @staticmethod
    def joined(sheets: Sequence["Sheet"]) -> "Sheet":
        lines = [sheet.lines for sheet in sheets if sheet.lines is not None]
        frame = pl.concat([sheet.frame for sheet in sheets])
        return Sheet(frame, np.concatenate(lines) if lines else None, sheets[0].shape)


def same_name(first: str, second: str) -> bool:
    return first.strip().casefold() == second.strip().casefold()


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")


def read_sheet(path: Path, id_column: str | None) -> Sheet:
    """Read a file. Its header is the first line that names `id_column`, or else its first line."""
    require_file(path)
    suffix = path.suffix.lower()
    with _reading(path):
        if suffix in (".parquet", ".arrow"):
            with path.open("rb") as file:
                return Sheet(
                    plain_types((pl.read_ipc if suffix == ".arrow" else pl.read_parquet)(file)), None
                )
        if suffix in (".npy", ".npz"):
            return _read_array(path, id_column)
        content = path.read_bytes()
        if suffix == ".xlsx":
            return _read_workbook(path, content, id_column)
        return parse_text(path, gzip.decompress(content) if suffix == ".gz" else content, id_column)


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (".parquet", ".arrow", ".npy", ".npz", ".xlsx", ".gz")


def parse_text(path: Path, content: bytes, id_column: str | None) -> Sheet:
    with _reading(path):
        return _read_text(path, content, id_column)


def header_of(content: bytes, id_column: str | None) -> bytes:
    """The lines up to and with the header. None yet, if these few may all be a title."""
    lines = content.splitlines(keepends=True)[:_LINES_SEARCHED_FOR_HEADER]
    text = [line.decode("utf-8-sig", errors="replace").rstrip("\r\n") for line in lines]
    skipped, separator = _find_header(text, id_column)
    found = id_column is None or _names_ids(next(csv.reader([text[skipped]], delimiter=separator)), id_column)
    return b"".join(lines[: skipped + 1]) if found or sum(map(bool, text)) > 2 else b""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8.") from error
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error).splitlines()[0]}.") from error


def plain_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Leave numbers as they are, and make all else trimmed text."""
    return frame.with_columns((~cs.numeric()).cast(pl.String).str.strip_chars().replace("", None))


def array_columns(array: Array) -> dict[str, Array]:
    return {f"x{index}": column for index, column in enumerate(array.reshape(len(array), -1).T)}


def _read_array(path: Path, id_column: str | None) -> Sheet:
    """An `.npz` holds the IDs and one other array. The IDs of an `.npy` lie in a file beside it."""
    beside = path.with_name(path.stem + IDS_SUFFIX)
    try:
        arrays = dict(np.load(path)) if path.suffix.lower() == ".npz" else {"": np.load(path)}
        arrays |= {"ids": np.load(beside)} if "" in arrays and beside.is_file() else {}
    except (ValueError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not an array of numbers or text saved by NumPy.") from error
    ids = [arrays.pop(key) for key in list(arrays) if key.lower() in ("id", "ids", id_column)]
    if len(arrays) != 1 or not (values := arrays.popitem()[1]).ndim or not values.size:
        raise InputError(f"{path} must hold one array of rows, besides their IDs.")
    if id_column is not None and (len(ids) != 1 or ids[0].shape != values.shape[:1]):
        raise InputError(
            f"{path} needs one ID for each of its {len(values):,} rows: as 'ids' in an .npz, "
            f"or in {beside.name}; or match rows by position with row_order = true."
        )
    named = {} if id_column is None else {id_column: ids[0]}
    columns = array_columns(values.astype(np.float32) if values.dtype == np.float16 else values)
    return Sheet(plain_types(pl.DataFrame(named | columns)), None, values.shape[1:] or None)


def _read_workbook(path: Path, content: bytes, id_column: str | None) -> Sheet:
    from fastexcel import FastExcelError

    try:
        cells = pl.read_excel(content, has_header=False, infer_schema_length=0, drop_empty_rows=False)
    except FastExcelError as error:
        raise InputError(f"{path} cannot be read as a workbook; save it again as .xlsx or CSV.") from error
    head = cells.head(_LINES_SEARCHED_FOR_HEADER).rows()
    skipped = next((index for index, row in enumerate(head) if _names_ids(row, id_column)), 0)
    return _under_header(path, cells[skipped:], skipped)


def _read_text(path: Path, content: bytes, id_column: str | None) -> Sheet:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if "\0" in text:
        raise UnicodeDecodeError("utf-8", b"\0", 0, 1, "NUL byte")
    skipped, separator = _find_header(text.split("\n", _LINES_SEARCHED_FOR_HEADER)[:-1] or [text], id_column)
    try:
        cells = pl.read_csv(
            text.encode(), has_header=False, infer_schema=False, separator=separator, skip_lines=skipped
        )
    except pl.exceptions.ComputeError:
        _require_even_rows(path, text, separator, skipped)
        raise
    sheet = _under_header(path, cells, skipped)
    if sheet.frame.width and sheet.frame[:, -1].has_nulls():  # Polars pads a short row without a word
        _require_even_rows(path, text, separator, skipped)
    return sheet


def _names_ids(cells: tuple[str | None, ...] | list[str], id_column: str | None) -> bool:
    return id_column is not None and any(cell and same_name(cell, id_column) for cell in cells)


def _find_header(lines: list[str], id_column: str | None) -> tuple[int, str]:
    """How many lines stand above the header, and the separator that it uses."""
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            if _names_ids(next(csv.reader([line], delimiter=separator)), id_column):
                return index, separator
    index = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if any(separator in lines[index] for separator in _SEPARATORS):
        return index, max(_SEPARATORS, key=lines[index].count)
    return index, "\x1f"  # one column: a comma in it is a decimal comma


def _require_even_rows(path: Path, text: str, separator: str, skipped: int) -> None:
    rows = csv.reader(islice(io.StringIO(text), skipped, None), delimiter=separator)
    header = next(rows)
    named = max(index for index, name in enumerate(header) if name.strip()) + 1
    for row in rows:
        if any(cell.strip() for cell in row) and not named <= len(row) <= len(header):
            raise InputError(
                f"Line {skipped + rows.line_num} of {path} has {len(row)} cells and its header has "
                f"{len(header)}; look there for a cut line, a stray separator or an unclosed quote."
            )


def _under_header(path: Path, cells: pl.DataFrame, skipped: int) -> Sheet:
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
