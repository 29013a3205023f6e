"""What a run leaves in the user's folder: the design, and `predictions.csv`."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import polars.selectors as cs

from zerorate.errors import InputError
from zerorate.storage import replacing, write_atomically
from zerorate_server.store import MANIFEST, NODES

PREDICTIONS = "predictions.csv"

_HASH = "[0-9a-f]" * 16
_DESIGN_FILES = (
    f"design-{_HASH}.safetensors",
    f"{NODES}/*/part-{_HASH}.json",
    f"{NODES}/*/part-{_HASH}-{_HASH}.safetensors",
)


def require_writable(folder: Path) -> None:
    """Fail before the work is done, not after."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"--out must be a folder, and {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"The folder {existing} cannot be written to.")


def publish_design(staged: Path, run: Path, design: str) -> None:
    """Copy a finished design into `run`. Files are named by content, so the manifest alone commits it."""
    earlier = _design_files(run)
    wanted = {name for name in _design_files(staged) if name.name.startswith(("design", f"part-{design}"))}
    manifest = (staged / MANIFEST).read_bytes()
    try:
        for name in wanted:
            write_atomically(run / name, (staged / name).read_bytes())
        write_atomically(run / MANIFEST, manifest)
    finally:
        committed = (run / MANIFEST).is_file() and (run / MANIFEST).read_bytes() == manifest
        for name in earlier - wanted if committed else wanted - earlier:
            (run / name).unlink(missing_ok=True)


def _design_files(run: Path) -> set[Path]:
    return {path.relative_to(run) for pattern in _DESIGN_FILES for path in run.glob(pattern)}


def write_predictions(chunks: Iterable[pl.DataFrame], folder: Path) -> Path:
    return write_table(chunks, folder / PREDICTIONS)


def write_table(chunks: Iterable[pl.DataFrame], path: Path) -> Path:
    with replacing(path) as file:
        for index, chunk in enumerate(chunks):
            _as_text(chunk).write_csv(file, include_header=index == 0)
    return path


def _as_text(table: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay as typed."""
    text = cs.string().as_expr()
    risky = text.str.contains(r"^[=+\-@\t\r].")
    if not any(column.any() for column in table.select(risky)):
        return table
    formula = risky & ~text.str.contains(r"^[+-][0-9.,]+([eE][+-]?\d+)?$")
    return table.with_columns(pl.when(formula).then(text.str.replace("^", "'")).otherwise(text))
