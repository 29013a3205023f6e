"""Test, predict and estimate from a few numbers for each party, on data that is never pooled."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zerorate.api import design_classifier as design_classifier
    from zerorate.api import design_estimator as design_estimator
    from zerorate.api import design_regressor as design_regressor
    from zerorate.api import design_test as design_test
    from zerorate.api import limits as limits
    from zerorate.errors import InputError as InputError
    from zerorate.estimation.density import Density as Density
    from zerorate.estimation.gaussian import LinearGaussian as LinearGaussian
    from zerorate.estimation.localisation import Localisation as Localisation
    from zerorate.estimation.log_linear import LogLinear as LogLinear
    from zerorate.learners.registry import register_learner as register_learner
    from zerorate.models.correlation import maximal_correlations as maximal_correlations
    from zerorate.models.gaussian import GaussianModel as GaussianModel
    from zerorate.models.sampler import SamplerModel as SamplerModel
    from zerorate.models.table import TableModel as TableModel
    from zerorate.scikit import FederatedClassifier as FederatedClassifier
    from zerorate.scikit import FederatedRegressor as FederatedRegressor
    from zerorate.testing.binary import solve_binary as solve_binary
    from zerorate.testing.divergence import type_divergences as type_divergences
    from zerorate.testing.geometry import local_geometry as local_geometry

# Each name is imported when it is first used, so that `import zerorate` stays light.
_HOMES = {
    "design_regressor": "api",
    "register_learner": "learners.registry",
    "FederatedClassifier": "scikit",
    "FederatedRegressor": "scikit",
    "design_estimator": "api",
    "Density": "estimation.density",
    "LinearGaussian": "estimation.gaussian",
    "Localisation": "estimation.localisation",
    "LogLinear": "estimation.log_linear",
    "design_classifier": "api",
    "design_test": "api",
    "limits": "api",
    "InputError": "errors",
    "maximal_correlations": "models.correlation",
    "GaussianModel": "models.gaussian",
    "SamplerModel": "models.sampler",
    "TableModel": "models.table",
    "solve_binary": "testing.binary",
    "type_divergences": "testing.divergence",
    "local_geometry": "testing.geometry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'zerorate' has no attribute {name!r}")
    return getattr(import_module(f"zerorate.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
