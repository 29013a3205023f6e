"""From the `[model]` section of a study of estimation to a family. Its `theta` is not passed on."""

from typing import Any

from zerorate.errors import InputError
from zerorate.estimation.family import Family
from zerorate.estimation.gaussian import LinearGaussian
from zerorate.estimation.localisation import Localisation
from zerorate.estimation.log_linear import LogLinear
from zerorate.studies.attachments import array_at, function_at
from zerorate.studies.schema import EstimationStudy, Study

_FAMILIES: dict[str, Any] = {
    "log-linear": LogLinear,
    "gaussian": LinearGaussian,
    "localisation": Localisation,
}
_ARRAYS = ("statistics", "base", "matrix", "covariance", "offset", "positions")


def build_family(study: Study, seed: int = 0) -> Family:
    if not isinstance(study, EstimationStudy):
        raise InputError(
            'The design estimates parameters, so the study needs task = "estimate" and its [model].'
        )
    keys = study.model.model_dump(exclude={"kind", "theta"}, exclude_none=True)
    keys |= {key: array_at(keys[key], study.folder) for key in _ARRAYS if key in keys}
    if study.model.kind != "python":
        return _FAMILIES[study.model.kind].of(**keys)
    from zerorate.estimation.density import Density

    keys |= {key: function_at(keys[key], study.folder) for key in ("log_density", "sampler")}
    return Density.of(**keys, seed=seed)
