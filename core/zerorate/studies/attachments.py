"""Arrays and functions that a study names by file."""

import runpy
from pathlib import Path
from typing import Any

import numpy as np

from zerorate.errors import InputError
from zerorate.tables.files import require_file


def array_at(value: Any, folder: Path) -> Any:
    """A string names a `.npy` file. It is mapped, not read, so one that is too large is refused at once."""
    if not isinstance(value, str):
        return value
    require_file(folder / value)
    try:
        return np.lib.format.open_memmap(folder / value, mode="r")
    except (ValueError, OSError) as error:
        raise InputError(f"{folder / value} is not an array of numbers saved by numpy.save.") from error


def function_at(reference: str, folder: Path) -> Any:
    """Run the user's file, on this machine, and take one function from it."""
    file, _, name = reference.rpartition(":")
    if not file:
        raise InputError(f'A function must be given as "FILE.py:FUNCTION", not as {reference!r}.')
    require_file(folder / file)
    try:
        names = runpy.run_path(str(folder / file))
    except Exception as error:
        raise InputError(f"{folder / file} failed with {type(error).__name__}: {error}.") from error
    if not callable(names.get(name)):
        raise InputError(f"{folder / file} defines no function {name!r}.")
    return names[name]
