"""Delimited text, as people and their programs save it."""

import csv
import io
from itertools import islice
from pathlib import Path

import polars as pl

from zerorate.errors import InputError
from zerorate.tables.sheets import (
    LINES_SEARCHED_FOR_HEADER,
    Sheet,
    names_ids,
    reading,
    require_few_columns,
    under_header,
)

_SEPARATORS = ",;\t|"


def parse_text(path: Path, content: bytes, id_column: str | None, before: int = 0) -> Sheet:
    """`before` lines of the file lie between the header of `content` and its rows."""
    with reading(path):
        return _read_text(path, content, id_column, before)


def header_of(content: bytes, id_column: str | None) -> bytes:
    """The lines up to and with the header. None yet, if these few may all be a title."""
    lines = list(islice(io.BytesIO(content), LINES_SEARCHED_FOR_HEADER))
    text = _decoded(lines)
    header = b"".join(lines[: _find_header(text, id_column)[0] + 1])
    found = id_column is None or names_ids(header_cells(header, id_column)[0], id_column)
    return header if found or sum(map(bool, text)) > 2 else b""


def header_cells(header: bytes, id_column: str | None) -> tuple[list[str], str]:
    """The names in its last line, and their separator."""
    text = _decoded(header.splitlines())
    separator = _find_header(text, id_column)[1]
    return [name.strip() for name in next(csv.reader(text[-1:], delimiter=separator))], separator


def whole_lines(content: bytes) -> int:
    """The bytes up to the last end of a line that is not inside quotes."""
    end = content.rfind(b"\n") + 1
    quotes = content.count(b'"', 0, end) if b'"' in content else 0
    while quotes % 2:
        end, later = content.rfind(b"\n", 0, end - 1) + 1, end
        quotes -= content.count(b'"', end, later)
    return end


def _decoded(lines: list[bytes]) -> list[str]:
    return [line.decode("utf-8-sig", errors="replace").rstrip("\r\n") for line in lines]


def _read_text(path: Path, content: bytes, id_column: str | None, before: int) -> Sheet:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if "\0" in text:
        raise UnicodeDecodeError("utf-8", b"\0", 0, 1, "NUL byte")
    skipped, separator = _find_header(text.split("\n", LINES_SEARCHED_FOR_HEADER)[:-1] or [text], id_column)
    require_few_columns(path, text[: 1 << 24].split("\n", skipped + 1)[skipped].count(separator) + 1)
    try:
        cells = pl.read_csv(
            text.encode(), has_header=False, infer_schema=False, separator=separator, skip_lines=skipped
        )
    except pl.exceptions.ComputeError:
        _require_even_rows(path, text, separator, skipped, before)
        raise
    sheet = under_header(path, cells, skipped + before)
    if sheet.frame.width and sheet.frame[:, -1].has_nulls():  # Polars pads a short row without a word
        _require_even_rows(path, text, separator, skipped, before)
    return sheet


def _find_header(lines: list[str], id_column: str | None) -> tuple[int, str]:
    """How many lines stand above the header, and the separator that it uses."""
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            if names_ids(next(csv.reader([line], delimiter=separator)), id_column):
                return index, separator
    index = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if any(separator in lines[index] for separator in _SEPARATORS):
        return index, max(_SEPARATORS, key=lines[index].count)
    return index, "\x1f"  # one column: a comma in it is a decimal comma


def _require_even_rows(path: Path, text: str, separator: str, skipped: int, before: int) -> None:
    rows = csv.reader(islice(io.StringIO(text), skipped, None), delimiter=separator)
    header = next(rows)
    named = max(index for index, name in enumerate(header) if name.strip()) + 1
    for row in rows:
        if any(cell.strip() for cell in row) and not named <= len(row) <= len(header):
            raise InputError(
                f"Line {skipped + before + rows.line_num} of {path} has {len(row)} cells and its header has "
                f"{len(header)}; look there for a cut line, a stray separator or an unclosed quote."
            )
