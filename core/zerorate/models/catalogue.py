"""From a study's `[model]` section to a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zerorate.errors import InputError, suggestion
from zerorate.models.table import TableModel
from zerorate.studies.schema import ModelSection, Study
from zerorate.tables.files import require_file

AnyModel = TableModel


def build_model(study: Study) -> AnyModel:
    section = study.model
    if section is None:
        raise InputError("This study has data and no [model]; use zerorate simulate to measure it.")
    tables, priors = _null_first(section, section.tables)
    arrays = {name: _array(table, study.folder) for name, table in tables.items()}
    return TableModel.of(arrays, section.nodes, priors)


def _null_first(section: ModelSection, parts: Mapping[str, Any]) -> tuple[dict[str, Any], list[float] | None]:
    names, priors = list(parts), None if section.priors is None else list(section.priors)
    if section.null is not None:
        if section.null not in parts:
            raise InputError(
                f"The null {section.null!r} is not a hypothesis; {suggestion(section.null, parts)}"
            )
        index = names.index(section.null)
        names.insert(0, names.pop(index))
        if priors is not None and len(priors) == len(names):
            priors.insert(0, priors.pop(index))
    return {name: parts[name] for name in names}, priors


def _array(value: Any, folder: Path) -> Any:
    """A string names a `.npy` file. It is mapped, not read, so one that is too large is refused at once."""
    if not isinstance(value, str):
        return value
    require_file(folder / value)
    try:
        return np.lib.format.open_memmap(folder / value, mode="r")
    except (ValueError, OSError) as error:
        raise InputError(f"{folder / value} is not an array of numbers saved by numpy.save.") from error
