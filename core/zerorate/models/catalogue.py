"""From a study's `[model]` section to a model."""

import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from zerorate.errors import InputError, suggestion
from zerorate.models.gaussian import GaussianModel
from zerorate.models.model import Model
from zerorate.models.sampler import SamplerModel
from zerorate.models.table import TableModel
from zerorate.studies.schema import GaussianSection, ModelSection, PythonSection, Study, TableSection
from zerorate.tables.files import require_file


def build_model(study: Study, seed: int = 0) -> Model:
    match section := study.model:
        case TableSection():
            tables, priors = _null_first(section, _arrays(section.tables, study.folder))
            return TableModel.of(tables, section.nodes, priors)
        case GaussianSection():
            if (section.covariance is None) == (section.covariances is None):
                raise InputError("A Gaussian model needs either covariance, if it is shared, or covariances.")
            means, priors = _null_first(section, _arrays(section.means, study.folder))
            spread = _arrays(section.covariances or {}, study.folder) or _array(
                section.covariance, study.folder
            )
            return GaussianModel.of(means, spread, section.nodes, section.variables, priors)
        case PythonSection():
            names, priors = _null_first(section, dict.fromkeys(section.hypotheses))
            sampler = _function(section.sampler, study.folder)
            return SamplerModel.of(sampler, list(names), section.nodes, priors, section.draws, seed)
    raise InputError("This study has data and no [model]; use zerorate simulate to measure it.")


def _function(reference: str, folder: Path) -> Any:
    """Run the user's file, here, and take one function from it."""
    file, _, name = reference.rpartition(":")
    if not file:
        raise InputError(f'The sampler must be given as "FILE.py:FUNCTION", not as {reference!r}.')
    require_file(folder / file)
    try:
        names = runpy.run_path(str(folder / file))
    except Exception as error:
        raise InputError(f"{folder / file} failed with {type(error).__name__}: {error}.") from error
    if not callable(names.get(name)):
        raise InputError(f"{folder / file} defines no function {name!r}.")
    return names[name]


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


def _arrays(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    return {name: _array(value, folder) for name, value in values.items()}


def _array(value: Any, folder: Path) -> Any:
    """A string names a `.npy` file. It is mapped, not read, so one that is too large is refused at once."""
    if not isinstance(value, str):
        return value
    require_file(folder / value)
    try:
        return np.lib.format.open_memmap(folder / value, mode="r")
    except (ValueError, OSError) as error:
        raise InputError(f"{folder / value} is not an array of numbers saved by numpy.save.") from error
