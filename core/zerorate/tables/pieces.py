"""Reading a large file a piece at a time. Each pass gives the same pieces, and the same rows as one read."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from zerorate.capacity import MOST_BYTES_IN_A_LINE, require_within
from zerorate.tables.files import is_text, opened, scan_columns
from zerorate.tables.sheets import Sheet, plain_types, reading, require_few_columns, same_name
from zerorate.tables.text import header_cells, header_of, parse_text

BYTES_IN_A_PIECE = 1 << 22
LARGE = 1 << 25  # bytes of text, or a quarter as many cells

_CELLS_IN_A_PIECE = 1 << 22

# Reads one piece. Its arguments: the columns that may come as numbers, and whether the IDs alone are wanted.
Piece = Callable[[Collection[str], bool], Sheet]


def pieces_of(path: Path, id_column: str | None) -> Callable[[], Iterator[Piece]] | None:
    """A way to make a pass, or None for a file that is small or that can only be read whole."""
    with reading(path):
        if path.suffix.lower() in (".parquet", ".arrow"):
            scan = scan_columns(path)
            rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
            return (
                partial(_of_columns, path, scan, rows, width, id_column)
                if rows * width > LARGE // 4
                else None
            )
        if not is_text(path) and path.suffix.lower() != ".gz":
            return None
        with opened(path) as file:
            start = file.read(LARGE + 1)
    return partial(_of_text, path, id_column, []) if len(start) > LARGE else None


def _of_columns(
    path: Path, scan: pl.LazyFrame, rows: int, width: int, id_column: str | None
) -> Iterator[Piece]:
    names = scan.collect_schema().names()
    ids = [index for index, name in enumerate(names) if id_column and same_name(name, id_column)] or [0]

    def read(start: int, _: Collection[str], ids_alone: bool) -> Sheet:
        with reading(path):
            part = scan.slice(start, size)
            return Sheet(plain_types((part.select(pl.nth(ids)) if ids_alone else part).collect()), None)

    size = max(_CELLS_IN_A_PIECE // width, 1)
    return (partial(read, start) for start in range(0, rows, size))


def _of_text(path: Path, id_column: str | None, counted: list[tuple[int, int]]) -> Iterator[Piece]:
    """`counted` keeps each piece's lines and separators from the first pass."""
    header, separator, before = b"", "", 0
    with reading(path), opened(path) as file:
        for index, content in enumerate(iter(partial(_whole_lines, path, file), b"")):
            if not header:
                header = header_of(content, id_column) or content.splitlines(keepends=True)[0]
                content, separator = content[len(header) :], header_cells(header, id_column)[1]
            if index == len(counted):
                codes = np.frombuffer(content, dtype=np.uint8)
                lines, separators = (int(np.count_nonzero(codes == ord(mark))) for mark in ("\n", separator))
                counted.append((lines, separators))
            yield partial(_parsed, path, id_column, header, content, before, counted[index])
            before += counted[index][0]


def _whole_lines(path: Path, file: BinaryIO) -> bytes:
    parts = [file.read(BYTES_IN_A_PIECE)]
    quotes, extra = parts[0].count(b'"') if b'"' in parts[0] else 0, 0
    while parts[-1] and (quotes % 2 or not parts[-1].endswith(b"\n")):
        parts.append(file.readline(MOST_BYTES_IN_A_LINE + 1))
        quotes, extra = quotes + parts[-1].count(b'"'), extra + len(parts[-1])
        advice = "look for an unclosed quote, or lines that end in a carriage return alone"
        require_within(extra, MOST_BYTES_IN_A_LINE, f"{path} has a line of over {{}} bytes", advice)
    return b"".join(parts)


def _parsed(
    path: Path,
    id_column: str | None,
    header: bytes,
    content: bytes,
    before: int,
    counted: tuple[int, int],
    numeric: Collection[str],
    ids_alone: bool,
) -> Sheet:
    """Even rows with plain numbers go straight to Polars. Any other piece takes the way of a small file."""
    (names, separator), (lines, separators) = header_cells(header, id_column), counted
    require_few_columns(path, len(names))
    ids = [name for name in names if id_column and same_name(name, id_column)] or names[:1]
    plain = len(set(names)) == len(names) and all(names[1:]) and len(ids) == 1 and ids[0]
    if plain and separators == lines * (len(names) - 1):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                content,
                has_header=False,
                separator=separator,
                schema={name: pl.Float64 if name in numeric else pl.String for name in names},
                columns=[names.index(ids[0])] if ids_alone else None,
            )
            frame = plain_types(frame[:, 1:] if frame.columns[0] == "" else frame)
            if frame.height == lines and not frame[ids[0]].has_nulls():
                return Sheet(frame, np.arange(lines) + before + header.count(b"\n") + 1)
    sheet = parse_text(path, header + content, id_column, before)
    kept = [own for own in sheet.frame if own.name in ids or not ids[0]]
    return replace(sheet, frame=pl.DataFrame(kept)) if ids_alone else sheet
