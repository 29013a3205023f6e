"""`split`: one pooled table as a federation, by groups of columns."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import polars as pl

from zerorate.errors import InputError, listing, suggestion
from zerorate.storage import replacing, write_atomically
from zerorate.studies.loading import STUDY_FILE
from zerorate.studies.starting import LABEL_NAMES, quoted, task_for
from zerorate.tables.files import read_sheet
from zerorate.tables.roster import ROLES
from zerorate.tables.sheets import same_name
from zerorate.tables.table import sorted_by_id

_DEFAULT_NODES = 3
_MOST_PREFIXES = 12


def split_table(
    path: Path,
    out: Path,
    label: str | None,
    id_column: str | None,
    groups: Mapping[str, Sequence[str]],
    count: int | None,
) -> dict[str, list[str]]:
    """Write the labels and a table for each node, and return each node's columns."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder, and nothing is replaced; use another --out.")
    header = None if path.suffix.lower() in (".npy", ".npz") else id_column or label or "id"
    sheet = read_sheet(path, header)
    frame = sheet.frame
    if frame.is_empty():
        raise InputError(f"{path} has no rows.")
    label = _column(path, frame, [label] if label else LABEL_NAMES, "--label")
    named = id_column or any(same_name(name, "id") for name in frame.columns)
    key = _column(path, frame, [id_column or "id"], "--id") if named else None
    if key is not None:
        sorted_by_id(path, sheet, key)
    ids = (pl.Series(np.arange(frame.height) + 1) if key is None else frame[key]).alias("id")
    roles = [name for name in frame.columns if name.casefold() in ROLES and name not in (label, key)]
    rest = [name for name in frame.columns if name not in (label, key, *roles)]
    if clash := [name for name in rest if same_name(name, "id")]:
        raise InputError(f"{path} has a column {clash[0]!r} besides its IDs; rename it.")
    nodes = _chosen(groups, rest) if groups else _guessed(rest, count)
    tables = {"labels": [frame[label].alias("label"), *(frame[name] for name in roles)]}
    tables |= {node: [frame[name] for name in columns] for node, columns in nodes.items()}
    for name, columns in tables.items():
        with replacing(out / f"{name}.csv") as file:
            pl.DataFrame([ids, *columns]).write_csv(file)
    sections = "".join(f"\n[nodes.{quoted(node)}]\ndata = {quoted(f'{node}.csv')}\n" for node in nodes)
    study = f'task = "{task_for(frame, label)}"\n\n[labels]\ndata = "labels.csv"\n{sections}'
    write_atomically(out / STUDY_FILE, study.encode())
    return nodes


def _column(path: Path, frame: pl.DataFrame, wanted: Sequence[str], flag: str) -> str:
    for name in [name for own in wanted for name in frame.columns if same_name(name, own)]:
        return name
    raise InputError(
        f"{path} has no column {wanted[0]!r}; name it with {flag}: {suggestion(wanted[0], frame.columns)}"
    )


def _chosen(groups: Mapping[str, Sequence[str]], columns: Sequence[str]) -> dict[str, list[str]]:
    nodes: dict[str, list[str]] = {}
    for node, patterns in groups.items():
        if not _fits_a_file(node) or node.casefold() in map(str.casefold, nodes):
            raise InputError(
                f"A node's name becomes a file's, so {node!r} cannot be one; use letters and digits."
            )
        matched = {
            own: [name for name in columns if own == name or fnmatchcase(name, own)] for own in patterns
        }
        for own in [own for own, names in matched.items() if not names]:
            raise InputError(f"No column that a node may have matches {own!r}; {suggestion(own, columns)}")
        nodes[node] = list(dict.fromkeys(name for names in matched.values() for name in names))
    return nodes


def _fits_a_file(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w -]{0,99}", name)) and name.casefold() not in ("labels", "predictions")


def _guessed(columns: Sequence[str], count: int | None) -> dict[str, list[str]]:
    """By the first word of their names, if that makes a few groups; else in even runs."""
    by_word: dict[str, list[str]] = {}
    for name in columns:
        by_word.setdefault(re.split(r"[\W_\d]", name.casefold())[0], []).append(name)
    few = 1 < len(by_word) <= _MOST_PREFIXES and min(map(len, by_word.values())) > 1
    if count is None and few and all(map(_fits_a_file, by_word)):
        return by_word
    if not 1 <= (count := min(_DEFAULT_NODES, len(columns)) if count is None else count) <= len(columns):
        raise InputError(f"{count} nodes cannot share the {len(columns)} columns {listing(columns)}.")
    runs = np.array_split(np.arange(len(columns)), count)
    return {f"node{number}": [columns[index] for index in run] for number, run in enumerate(runs, 1)}
