"""What the center knows of the rows: their IDs and labels, and which of them are neighbours."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Mask, Vector
from zerorate.capacity import MOST_CLASSES, require_within
from zerorate.errors import InputError, listing
from zerorate.studies.schema import Labels
from zerorate.tables import cells
from zerorate.tables.ids import Ids
from zerorate.tables.sheets import same_name
from zerorate.tables.streamed import read_table
from zerorate.tables.table import Table

NO_LABEL = -1

ROLES = ("split", "group", "run", "time")  # the columns of a labels file, besides the label
_ROLES = ("label", *ROLES)
# Year first, so that the order of the text is the order in time.
_ISO_TIME = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$"


@dataclass(frozen=True)
class Roster:
    """One entry for each row, in the order of `ids`. Groups, runs and times are ranks."""

    ids: Ids
    classes: tuple[str, ...] = ()
    labels: Integers | None = None
    test: Mask | None = None
    group: Integers | None = None
    run: Integers | None = None
    time: Integers | None = None
    values: Vector | None = None  # numeric labels; `labels` is then 0 where there is one

    @classmethod
    def from_arrays(cls, numeric: bool = False, **columns: Any) -> Self:
        """From arrays named `label`, `split`, `group`, `run` and `time`. Any may be None."""
        given = {role: np.asarray(values) for role, values in columns.items() if values is not None}
        if len({len(values) for values in given.values()}) > 1:
            raise InputError(f"The arrays {listing(given)} differ in length.")
        return cls.from_table(Table.from_values("The labels", given), numeric=numeric)

    @classmethod
    def from_table(
        cls, table: Table, label_column: str = "label", numeric: bool = False, time_column: str | None = None
    ) -> Self:
        table.require_columns([time_column] if time_column else [])
        wanted = {role: role for role in _ROLES} | {"label": label_column, "time": time_column or "time"}
        found = {
            role: name for role in _ROLES for name in table.frame.columns if same_name(name, wanted[role])
        }
        if "label" not in found and (label_column != "label" or (table.frame.width and not found)):
            raise InputError(
                f"{table.origin} has no column {label_column!r} among {listing(table.frame.columns)}; "
                'in a study file, name it with label = "NAME" under [labels].'
            )
        classes, labels, values = (
            _labels(table, found["label"], numeric) if "label" in found else ((), None, None)
        )
        group, run = (_ranks(table, found[role]) if role in found else None for role in ("group", "run"))
        if group is not None and run is not None:  # each subject may have a run numbered 1
            run = np.unique(group * (run.max() + 1) + run, return_inverse=True)[1]
        test = _is_test(table, found["split"]) if "split" in found else None
        time = _times(table, found["time"]) if "time" in found else None
        return cls(table.ids, classes, labels, test, group, run, time, values)

    @property
    def ordered(self) -> bool:
        """Whether rows follow each other in time, so that neighbours may be alike."""
        return self.run is not None or self.time is not None

    def all_for(self, test: bool) -> Self:
        """With every row marked for training, or every row for inference."""
        return replace(self, test=np.full(self.ids.count, test))

    def labels_of(self, rows: Integers) -> Integers:
        return np.full(len(rows), NO_LABEL, np.int16) if self.labels is None else self.labels[rows]

    def truth(self, rows: Integers) -> Vector:
        """Numeric labels, or classes by number."""
        return self.labels_of(rows).astype(np.int16) if self.values is None else self.values[rows]

    def label_names(self, labels: Integers) -> pl.Series:
        """The labels as typed, with null for none."""
        return pl.Series([*self.classes, None], dtype=pl.String).gather(labels)

    def recordings(self, rows: Integers) -> Integers:
        """The unbroken recording of each row: its run, or else its group."""
        key = self.group if self.run is None else self.run
        return np.zeros(len(rows), dtype=np.int16) if key is None else key[rows]

    def time_order(self, rows: Integers) -> Integers:
        """The indices that sort `rows` by recording and then by time, or by ID where there is no time."""
        if self.time is not None:
            time = self.time[rows]
        else:
            time = rows if self.ids.in_natural_order else natural_ranks(self.ids.at(rows))
        if self.group is None and self.run is None and (time[1:] > time[:-1]).all():
            return np.arange(len(rows))
        return np.lexsort((rows, time, self.recordings(rows)))

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        """Number the labels as `classes` does. Labels that it lacks come after it."""
        if self.labels is None or classes == self.classes:
            return replace(self, classes=classes)
        classes += tuple(name for name in self.classes if name not in classes)
        renumbered = np.array([*(classes.index(name) for name in self.classes), NO_LABEL])
        return replace(self, classes=classes, labels=renumbered[self.labels])


def read_roster(source: Labels, numeric: bool = False) -> Roster:
    return Roster.from_table(read_table(source), source.label, numeric, source.time)


def _naturally_sorted(names: Iterable[str]) -> list[str]:
    def key(name: str) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]{1,18})", name)
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], name

    return sorted(names, key=key)


def natural_ranks(text: pl.Series) -> Integers:
    """Rank text with its numbers by value, so that `r1-9` precedes `r1-10`."""
    padded = text.str.replace_all(r"([0-9]+)", "0" * 18 + "${1}").str.replace_all(r"0*([0-9]{19})", "${1}")
    return padded.rank("dense").cast(pl.Int64).to_numpy() - 1


def _labels(table: Table, column: str, numeric: bool) -> tuple[tuple[str, ...], Integers, Vector | None]:
    if numeric:
        values = cells.numbers(table, [column], np.arange(table.ids.count))[:, 0]
        return (), np.where(np.isnan(values), NO_LABEL, 0), values
    text, places = cells.distinct_words(table, column)
    names = text.filter(text != "").unique()
    require_within(
        len(names),
        MOST_CLASSES,
        f"{table.origin} has {{}} different labels",
        "for numbers, use --task regress",
    )
    classes = tuple(_naturally_sorted(names))
    return classes, cells.codes(text, classes)[places], None


def _require_all(table: Table, column: str, good: pl.Series, expected: str) -> None:
    if not good.all():
        raise InputError(f"{table.cell((~good).arg_true()[0], column)}, where {expected} belongs.")


def _ranks(table: Table, column: str) -> Integers:
    text = cells.words(table, column)
    _require_all(table, column, text != "", f"the name of a {column.lower()}")
    names = _naturally_sorted(text.unique())
    return cells.codes(text, names)


def _is_test(table: Table, column: str) -> Mask:
    text, places = cells.distinct_words(table, column)
    text = text.str.to_lowercase()
    _require_all(table, column, text.is_in(["train", "test"]).gather(places), "'train' or 'test'")
    return (text == "test").to_numpy()[places]


def _times(table: Table, column: str) -> Integers:
    text = cells.words(table, column).str.replace(r"^(\d{4})[/.](\d\d)[/.](\d\d)", "${1}-${2}-${3}")
    stamps = text.str.contains(_ISO_TIME)
    if stamps.any():
        _require_all(table, column, stamps, "a time such as 2024-03-31 14:05:00")
        try:
            return text.str.to_datetime().rank("dense").cast(pl.Int64).to_numpy()
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{table.origin} has times in column {column!r} that differ in form.") from error
    numeric = text.str.contains(r"^[+-]?\d*[.,]?\d+([eE][+-]?\d+)?$")
    _require_all(table, column, numeric, "a number or a time such as 2024-03-31 14:05:00")
    whole = text.cast(pl.Int64, strict=False)  # nanosecond clocks are too fine for a float
    if not whole.has_nulls():
        return np.unique(whole.to_numpy(), return_inverse=True)[1]
    return np.unique(cells.numbers(table, [column], np.arange(table.ids.count))[:, 0], return_inverse=True)[1]
