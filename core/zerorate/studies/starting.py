"""`init`: a commented study for the tables in a folder."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from zerorate.errors import InputError, listing
from zerorate.storage import write_atomically
from zerorate.studies.loading import STUDY_FILE, tables_in
from zerorate.tables import cells
from zerorate.tables.files import read_sheet
from zerorate.tables.pieces import pieces_of
from zerorate.tables.roster import ROLES
from zerorate.tables.sheets import same_name
from zerorate.tables.table import Table
from zerorate.text import printable

LABEL_NAMES = ("label", "labels", "target", "class", "outcome", "diagnosis")

_MOST_CLASSES_GUESSED = 20  # a column of numbers with more values than this is taken for a quantity


def write_study(folder: Path) -> Path:
    """What it had to guess is in the file, to be read and changed."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if (folder / STUDY_FILE).exists():
        raise InputError(f"{folder / STUDY_FILE} exists, and is never replaced; edit it or move it away.")
    files = tables_in(folder)
    if len(files) < 2:
        raise InputError(
            f"{folder} needs a table for each node and one of labels; to cut up one, use zerorate split."
        )
    frames = {name: _beginning(folder / file) for name, file in files.items()}
    ids = _id_columns(frames)
    labels, label = _labels(frames, ids)
    write_atomically(folder / STUDY_FILE, "\n".join(_lines(files, frames, ids, labels, label)).encode())
    return folder / STUDY_FILE


def task_for(frame: pl.DataFrame, label: str) -> str:
    table = Table.from_values("The labels", frame)
    many = frame[label].n_unique() > _MOST_CLASSES_GUESSED
    return "regress" if many and cells.holds_numbers(table, label, np.arange(frame.height)) else "classify"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _beginning(path: Path) -> pl.DataFrame:
    id_column = "id" if path.suffix.lower() not in (".npy", ".npz") or _has_ids(path) else None
    passes = pieces_of(path, id_column)
    return (read_sheet(path, id_column) if passes is None else next(passes())((), False)).frame


def _has_ids(path: Path) -> bool:
    try:
        return bool(read_sheet(path, "id").frame.width)
    except InputError:
        return False


def _id_columns(frames: Mapping[str, pl.DataFrame]) -> dict[str, str]:
    """`id`; else a column that all have, with no value twice; else one whose values the others have too."""

    def unique(frame: pl.DataFrame) -> list[pl.Series]:
        found = [own.cast(pl.String) for own in frame if not own.has_nulls() and own.n_unique() == len(own)]
        return [own for own in found if not own.str.contains(r"^-?\d*[.,]\d+").all()]

    def shares(first: pl.Series, second: pl.Series, by_name: bool) -> bool:
        return (
            same_name(first.name, second.name)
            if by_name
            else 2 * first.is_in(second.implode()).sum() >= min(len(first), len(second))
        )

    named = {name: [own for own in frame.columns if same_name(own, "id")] for name, frame in frames.items()}
    if all(named.values()):
        return {name: own[0] for name, own in named.items()}
    candidates = {name: unique(frame) for name, frame in frames.items()}
    for by_name in (True, False):
        for key in next(iter(candidates.values())):
            found = {
                name: [own.name for own in columns if shares(key, own, by_name)]
                for name, columns in candidates.items()
            }
            if all(found.values()):
                return {name: own[0] for name, own in found.items()}
    raise InputError(
        f"The tables {listing(frames)} have no column of IDs in common; add one called id to each, "
        "or write a study with row_order = true to match rows by position."
    )


def _labels(frames: Mapping[str, pl.DataFrame], ids: Mapping[str, str]) -> tuple[str, str]:
    """The table of labels, and their column."""
    for name in ["labels"] if "labels" in frames else frames:
        others = [own for own in frames[name].columns if own != ids[name] and own.casefold() not in ROLES]
        known = [own for usual in LABEL_NAMES for own in others if same_name(own, usual)]
        if known or (others and name.casefold() in LABEL_NAMES):
            return name, (known or others)[0]
    raise InputError(
        f"None of {listing(frames)} holds the labels; call that file labels, or its column label."
    )


def _lines(
    files: Mapping[str, str],
    frames: Mapping[str, pl.DataFrame],
    ids: Mapping[str, str],
    labels: str,
    label: str,
) -> Iterator[str]:
    def source(name: str) -> Iterator[str]:
        yield f"data = {quoted(files[name])}"
        yield f"id = {quoted(ids[name])}"

    roles = [own for own in frames[labels].columns if own.casefold() in ROLES]
    yield "# Check it with: zerorate check .    Run it with: zerorate simulate ."
    yield f"task = {quoted(task_for(frames[labels], label))}  # classify, regress or test\n"
    yield "[labels]"
    yield from source(labels)
    yield f"label = {quoted(label)}"
    yield '# null = "normal"  # for a test: the label that is H0'
    yield printable(
        f"# Its columns {listing(roles)} are used too."
        if roles
        else "# It may also have the columns split, group, run and time."
    )
    yield "# If rows share a subject or follow each other, say so there, or scores will be too good."
    for name, frame in frames.items():
        columns = [
            own
            for own in frame.columns
            if own != ids[name] and not (name == labels and own in (label, *roles))
        ]
        if columns and name != "labels":
            table, rows = Table.from_values(name, frame), np.arange(frame.height)
            words = [own for own in columns if not cells.holds_numbers(table, own, rows)]
            yield f"\n[nodes.{quoted(name)}]"
            yield from source(name)
            if name == labels:
                yield f"columns = [{', '.join(map(quoted, columns))}]  # all but the labels"
            yield printable(
                f"# Columns of numbers: {len(columns) - len(words)}. Of words: {listing(words) or 'none'}."
            )
            yield "# categorical = []  # columns of numbers that are codes"
            yield "# dims = 2  # the most numbers that it sends for a decision"
    yield ""
