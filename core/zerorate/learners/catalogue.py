"""The learners that a study can ask for by name."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from zerorate.arrays import Integers, Matrix
from zerorate.learners.kernel import Kernel, fit_kernel
from zerorate.learners.linear import Linear, fit_linear

Fitted = Annotated[Linear | Kernel, Field(discriminator="kind")]

# (inputs, targets, folds, seed) -> (the fit to all rows, out-of-fold predictions)
Learner = Callable[[Matrix, Matrix, Integers, int], tuple[Fitted, Matrix]]

DEFAULT_LEARNER = "auto"
CHOICES: dict[str, tuple[Learner, ...]] = {
    "auto": (fit_linear, fit_kernel),
    "linear": (fit_linear,),
    "kernel": (fit_kernel,),
}
