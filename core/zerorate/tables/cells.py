"""Reading cells as numbers, and telling a column of numbers from a column of words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Matrix
from zerorate.errors import InputError
from zerorate.tables.ids import as_slice
from zerorate.tables.table import Table

# How R, pandas, databases and spreadsheets write a missing number.
_NO_NUMBER = ["na", "n/a", "#n/a", "nan", "null", "none", "\\n", "?"]
_WITH_COMMA = r"^[+\-−]?[\d\s'’]*,\d+([eE][+-]?\d+)?$"
_COULD_BE_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
# A number with a currency sign, a percent sign, brackets or grouped digits.
_DRESSED_NUMBER = r"^[(+\-−]?\s*\p{Sc}?\s*[+\-−]?\d[\d,.'’\s]*\s*[%\p{Sc})]?$"
_LARGEST_NUMBER = 1e100  # its square must not overflow


def _present(column: pl.Series) -> pl.Series:
    cells = column.drop_nulls()
    return cells.filter(~cells.str.to_lowercase().is_in(_NO_NUMBER))


def holds_numbers(table: Table, name: str, rows: Integers) -> bool:
    """Whether most filled cells look like numbers. The rest are then errors, never categories."""
    column = table.column(name, rows)
    if name in table.categorical:
        return False
    if column.dtype.is_numeric() or column.cast(pl.Float64, strict=False).null_count() == column.null_count():
        return True
    cells = _present(column)
    numeric = cells.cast(pl.Float64, strict=False).is_not_null() | cells.str.contains(_DRESSED_NUMBER)
    return 2 * int(numeric.sum()) >= len(cells)


def numbers(table: Table, names: Sequence[str], rows: Integers, *, allow_empty: bool = True) -> Matrix:
    """The cells as floats, with NaN for an empty one."""
    table.require_columns(names)
    values = np.empty((len(rows), len(names)), order="F")
    stretch = as_slice(rows)
    for index, name in enumerate(names):
        column = table.frame.get_column(name)
        if stretch is not None and column.dtype.is_numeric():
            values[:, index] = column[stretch].to_numpy()
        else:
            values[:, index] = _column_of_numbers(table, name, rows).to_numpy()
    bad = (values > _LARGEST_NUMBER) | (values < -_LARGEST_NUMBER)
    if not allow_empty:
        bad |= np.isnan(values)
    if bad.any():
        row, index = np.argwhere(bad)[0]
        advice = "correct it or leave it empty" if allow_empty else "correct it or remove the row"
        raise InputError(
            f"{table.cell(int(rows[row]), names[index])}, where a finite number belongs; {advice}."
        )
    return values


def _column_of_numbers(table: Table, name: str, rows: Integers) -> pl.Series:
    cells = table.column(name, rows)
    values = cells.cast(pl.Float64, strict=False)
    grouping = (
        _grouping(table, name)
        if table.has_decimal_commas or values.null_count() > cells.null_count()
        else None
    )
    if values.null_count() == cells.null_count() and grouping is None:
        return values
    plain = cells.str.normalize("NFKC").str.replace("−", "-", literal=True)
    spaced = plain.str.contains(r"^[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?$").fill_null(False)
    plain = plain.str.replace_all(r"[ '’]", "").zip_with(spaced, plain)
    if grouping is not None:
        grouped = plain.str.contains(rf"^[+-]?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([^{grouping}\d]\d+)?$")
        plain = plain.str.replace_all(grouping, "", literal=True).zip_with(grouped.fill_null(False), plain)
    if grouping == "." or _uses_decimal_commas(table, name):
        plain = plain.str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    words = values.is_null() & cells.is_not_null() & ~cells.str.to_lowercase().is_in(_NO_NUMBER)
    if words.any():
        raise InputError(
            f"{table.cell(int(rows[words.arg_true()[0]]), name)}, where a plain number belongs; correct it, "
            "or list the column under categorical in the study."
        )
    return values


def _grouping(table: Table, name: str) -> str | None:
    """The mark between thousands, if a cell has the other after it, or if decimals have commas."""
    column = table.column(name).cast(pl.String)
    shown = [
        mark for mark, point in (",.", ".,") if column.str.contains(rf"\d[{mark}]\d{{3}}[{point}]\d").any()
    ]
    pointed = column.filter(column.str.contains(".", literal=True))
    if not shown and table.has_decimal_commas and len(pointed) and table.column(name).dtype == pl.String:
        return "." if pointed.str.contains(r"^[+\-−]?[1-9]\d{0,2}(\.\d{3})+$").all() else None
    return shown[0] if len(shown) == 1 else None


def _uses_decimal_commas(table: Table, name: str) -> bool:
    column = table.column(name)
    commas = column.str.contains(_WITH_COMMA)
    if not commas.any() or column.str.contains(".", literal=True).any():
        return False
    if column.filter(commas).str.contains(_COULD_BE_THOUSANDS).all():
        raise InputError(
            f"{table.cell(commas.arg_true()[0], name)}, whose comma could mark decimals or thousands; "
            "save the column with a decimal point and no grouping."
        )
    return True


def words(table: Table, name: str, rows: Integers | None = None) -> pl.Series:
    """The cells as text, with "" for an empty one. A stored 3.0 reads as 3, as a CSV would have it."""
    return _words(table.column(name, rows))


def distinct_words(table: Table, name: str) -> tuple[pl.Series, Integers]:
    """`words` as a short list and each row's place in it, so that a long column's text is never copied."""
    parts = table.column(name).get_chunks()
    kinds = pl.concat([part.unique() for part in parts]).unique()
    numbers = pl.int_range(len(kinds), dtype=pl.Int32, eager=True)
    return _words(kinds), np.concatenate([part.replace_strict(kinds, numbers).to_numpy() for part in parts])


def _words(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    if column.dtype.is_numeric():
        return text.str.strip_suffix(".0").fill_null("")
    return text.str.normalize("NFC").fill_null("")  # an accent has two spellings, which look alike


def codes(cells: pl.Series, known: Sequence[str]) -> Integers:
    """The position of each cell in `known`, or -1."""
    return cells.cast(pl.Enum(known), strict=False).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
