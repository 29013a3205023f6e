"""The one place where a file becomes columns: delimited text, gzip, Parquet, Arrow, `.xlsx` or NumPy."""

import gzip
import zipfile
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from zerorate.arrays import Array
from zerorate.capacity import MOST_BYTES_UNPACKED, require_within
from zerorate.errors import InputError
from zerorate.tables.sheets import (
    LINES_SEARCHED_FOR_HEADER,
    Sheet,
    names_ids,
    plain_types,
    reading,
    require_few_columns,
    under_header,
)
from zerorate.tables.text import parse_text

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".arrow", ".xlsx", ".npz", ".npy")
IDS_SUFFIX = ".ids.npy"  # the IDs of NAME.npy


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")


def read_sheet(path: Path, id_column: str | None) -> Sheet:
    """Read a file. Its header is the first line that names `id_column`, or else its first line."""
    require_file(path)
    suffix = path.suffix.lower()
    with reading(path):
        if zipfile.is_zipfile(path) and suffix in (".xlsx", ".npz"):
            with zipfile.ZipFile(path) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
            require_within(size, MOST_BYTES_UNPACKED, f"{path} unpacks to {{}} bytes", "save it as Parquet")
        if suffix in (".parquet", ".arrow"):
            return Sheet(plain_types(scan_columns(path).collect()), None)
        if suffix in (".npy", ".npz"):
            return _read_array(path, id_column)
        with opened(path) as file:
            content = file.read()
        if suffix == ".xlsx":
            return _read_workbook(path, content, id_column)
        return parse_text(path, content, id_column)


def opened(path: Path) -> BinaryIO:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def scan_columns(path: Path) -> pl.LazyFrame:
    """A Parquet or Arrow file, whose name is no pattern."""
    scan = (pl.scan_ipc if path.suffix.lower() == ".arrow" else pl.scan_parquet)(
        path, glob=False, hive_partitioning=False
    )
    require_few_columns(path, len(scan.collect_schema()))
    return scan


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (".parquet", ".arrow", ".npy", ".npz", ".xlsx", ".gz")


def array_columns(array: Array) -> dict[str, Array]:
    return {f"x{index}": column for index, column in enumerate(array.reshape(len(array), -1).T)}


def _read_array(path: Path, id_column: str | None) -> Sheet:
    """An `.npz` holds the IDs and one other array. The IDs of an `.npy` lie in a file beside it."""
    beside = path.with_name(path.stem + IDS_SUFFIX)
    try:
        arrays = dict(np.load(path)) if path.suffix.lower() == ".npz" else {"": np.load(path, mmap_mode="r")}
        arrays |= {"ids": np.load(beside)} if "" in arrays and beside.is_file() else {}
    except (ValueError, TypeError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not an array of numbers or text saved by NumPy.") from error
    ids = [arrays.pop(key) for key in list(arrays) if key.lower() in ("id", "ids", id_column)]
    if len(arrays) != 1 or not (values := arrays.popitem()[1]).ndim or not values.size:
        raise InputError(f"{path} must hold one array of rows, besides their IDs.")
    if id_column is not None and (len(ids) != 1 or ids[0].shape != values.shape[:1]):
        raise InputError(
            f"{path} needs one ID for each of its {len(values):,} rows: as 'ids' in an .npz, "
            f"or in {beside.name}; or match rows by position with row_order = true."
        )
    require_few_columns(path, values[0].size)
    require_within(values.nbytes, MOST_BYTES_UNPACKED, f"{path} holds {{}} bytes", "save it as Parquet")
    named = {} if id_column is None else {id_column: ids[0]}
    columns = array_columns(values.astype(np.float32) if values.dtype == np.float16 else values)
    return Sheet(plain_types(pl.DataFrame(named | columns)), None, values.shape[1:] or None)


def _read_workbook(path: Path, content: bytes, id_column: str | None) -> Sheet:
    from fastexcel import FastExcelError

    try:
        cells = pl.read_excel(content, has_header=False, infer_schema_length=0, drop_empty_rows=False)
    except FastExcelError as error:
        raise InputError(f"{path} cannot be read as a workbook; save it again as .xlsx or CSV.") from error
    head = cells.head(LINES_SEARCHED_FOR_HEADER).rows()
    skipped = next((index for index, row in enumerate(head) if names_ids(row, id_column)), 0)
    return under_header(path, cells[skipped:], skipped)
