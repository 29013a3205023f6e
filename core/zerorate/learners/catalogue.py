"""The learners that a study can ask for by name."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from pydantic import Field

from zerorate.arrays import Matrix
from zerorate.errors import InputError, suggestion
from zerorate.learners import registry
from zerorate.learners.estimator import Estimator, fit_estimator
from zerorate.learners.kernel import Kernel, fit_kernel
from zerorate.learners.linear import Linear, fit_linear
from zerorate.learners.module import Module
from zerorate.learners.problem import Problem
from zerorate.learners.trees import Trees, fit_trees

Fitted = Annotated[Linear | Kernel | Trees | Module | Estimator, Field(discriminator="kind")]
Learner = Callable[[Problem], tuple[Fitted, Matrix]]  # the fit to all rows, and out-of-fold scores

DEFAULT_LEARNER = "auto"

_ROWS_FOR_TREES, _ROWS_FOR_A_COLUMN = 4000, 15


def _fit_network(architecture: str, problem: Problem) -> tuple[Fitted, Matrix]:
    from zerorate.learners.networks import fit_network

    return fit_network(architecture, problem)


def _fit_registered(name: str, problem: Problem) -> tuple[Fitted, Matrix]:
    made = registry.build(name, problem.shape or problem.inputs.shape[1:], problem.targets.columns.shape[1])
    if hasattr(made, "get_params"):
        return fit_estimator(made, problem)
    if hasattr(made, "state_dict"):
        return _fit_network(name, problem)
    raise InputError(f"The learner {name!r} must return a scikit-learn estimator or a torch.nn.Module.")


_CHOICES: dict[str, tuple[Learner, ...]] = {
    "auto": (fit_linear, fit_kernel, fit_trees),
    "linear": (fit_linear,),
    "kernel": (fit_kernel,),
    "trees": (fit_trees,),
    **{name: (partial(_fit_network, name),) for name in ("mlp", "cnn", "cnn1d")},
}


def learners_named(names: str, rows: int, width: int) -> list[Learner]:
    """One name, or several joined by +. On a small, wide table trees are slow and add little to `auto`."""
    known = {name: (partial(_fit_registered, name),) for name in registry.REGISTERED} | _CHOICES
    if rows < min(_ROWS_FOR_TREES, _ROWS_FOR_A_COLUMN * width):
        known["auto"] = (fit_linear, fit_kernel)
    for name in names.split("+"):
        if name not in known:
            raise InputError(f"There is no learner {name!r}; {suggestion(name, known)}")
    return [learner for name in names.split("+") for learner in known[name]]


def needs_shape(names: str) -> bool:
    """Whether a learner may treat a row as an image or a signal."""
    return any(name.startswith("cnn") or name not in _CHOICES for name in names.split("+"))


def for_residuals(names: str) -> str:
    """Later rounds have few rows and faint signal, which suit the smooth learners."""
    return "linear" if names == "linear" else "linear+kernel"
