"""From a study's `[model]` section to a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zerorate.errors import InputError, suggestion
from zerorate.models.gaussian import GaussianModel
from zerorate.models.model import Model
from zerorate.models.sampler import SamplerModel
from zerorate.models.table import TableModel
from zerorate.studies.attachments import array_at, function_at
from zerorate.studies.schema import GaussianSection, ModelSection, PythonSection, Study, TableSection


def build_model(study: Study, seed: int = 0) -> Model:
    match section := study.model:
        case TableSection():
            tables, priors = _null_first(section, _arrays(section.tables, study.folder))
            return TableModel.of(tables, section.nodes, priors)
        case GaussianSection():
            if (section.covariance is None) == (section.covariances is None):
                raise InputError("A Gaussian model needs either covariance, if it is shared, or covariances.")
            means, priors = _null_first(section, _arrays(section.means, study.folder))
            spread = _arrays(section.covariances or {}, study.folder) or array_at(
                section.covariance, study.folder
            )
            return GaussianModel.of(means, spread, section.nodes, section.variables, priors)
        case PythonSection():
            names, priors = _null_first(section, dict.fromkeys(section.hypotheses))
            sampler = function_at(section.sampler, study.folder)
            return SamplerModel.of(sampler, list(names), section.nodes, priors, section.draws, seed)
    if study.task == "estimate":
        raise InputError("This study estimates parameters, and the design is for another task.")
    raise InputError("This study has data and no [model]; use zerorate simulate to measure it.")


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
    return {name: array_at(value, folder) for name, value in values.items()}
