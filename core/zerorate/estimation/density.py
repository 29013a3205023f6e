"""The user's own family: a sampler, and a log-density whose scores PyTorch finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from zerorate.arrays import Array, Matrix, Vector
from zerorate.errors import InputError
from zerorate.estimation.continuous import DRAWS, ContinuousFamily
from zerorate.estimation.family import OutsideFamilyError, Roles, numbered_parameters
from zerorate.models.bases import Splines
from zerorate.models.sampler import checked_draws
from zerorate.torch_extra import reproducible, torch

_PILOT_DRAWS = 50_000
_NUDGE = 0.1  # in deviations of one row's score
_MOST_DISAGREEMENT = 0.2


@dataclass(frozen=True)
class Density(ContinuousFamily):
    """`sampler(theta, count, generator)` returns an array for each node. `log_density(theta, rows)` gets
    tensors of the same shapes and returns one value for each row. It need not be normalised.
    """

    log_density: Callable[[torch.Tensor, dict[str, torch.Tensor]], torch.Tensor]
    sampler: Callable[[Vector, int, np.random.Generator], Mapping[str, Any]]

    @classmethod
    def of(
        cls,
        log_density: Any,
        sampler: Any,
        nodes: Sequence[str],
        start: Any,
        draws: int | None = None,
        seed: int = 0,
        **roles: Any,
    ) -> Self:
        named = Roles.of(nodes, numbered_parameters(np.size(start)), start=start, **roles)
        return cls(named, log_density, sampler, draws=draws or DRAWS, seed=seed)

    def bases(self, theta: Vector) -> dict[str, Splines]:
        rows = self.draw(theta, _PILOT_DRAWS, np.random.default_rng([self.seed, 6]))
        return {name: Splines.fit(values) for name, values in rows.items()}

    def draw(self, theta: Vector, count: int, generator: np.random.Generator) -> dict[str, Array]:
        try:
            return checked_draws(
                lambda: self.sampler(theta.copy(), count, generator), self.roles.nodes, count, _at(theta)
            )
        except InputError as error:
            raise OutsideFamilyError(str(error)) from error

    def scores(self, theta: Vector, rows: Mapping[str, Array]) -> Matrix:
        """The gradient of Σ_i w_i·log p_i is linear in w, so its gradient in w holds every row's score."""
        count, parameters = len(rows[self.roles.nodes[0]]), torch.tensor(theta, requires_grad=True)
        shapes = self.sampler(theta.copy(), 2, np.random.default_rng(0))
        tensors = {
            name: torch.tensor(x).reshape(count, *np.shape(shapes[name])[1:]) for name, x in rows.items()
        }
        try:
            with reproducible(self.seed):
                logs = self.log_density(parameters, tensors)
                if not isinstance(logs, torch.Tensor) or logs.shape != (count,):
                    raise TypeError("it must return a tensor with one value for each row")
                weights = torch.ones_like(logs, requires_grad=True)
                (total,) = torch.autograd.grad(logs, parameters, weights, create_graph=True)
                scores = torch.stack(
                    [torch.autograd.grad(part, weights, retain_graph=True)[0] for part in total], dim=1
                )
        except Exception as error:
            reason = str(error).partition("\n")[0].rstrip(".:")
            raise OutsideFamilyError(
                f"The log-density failed {_at(theta)} with {type(error).__name__}: {reason}."
            ) from error
        if not (logs.isfinite().all() and scores.isfinite().all()):
            raise OutsideFamilyError(
                f"The log-density or its gradient is not finite on drawn rows {_at(theta)}."
            )
        return scores.double().numpy()

    def check(self, theta: Vector) -> None:
        """Nudging a parameter must move the mean of its score by its information."""

        def scores_when_drawn_at(drawn: Vector) -> Matrix:
            return self.scores(
                theta, self.draw(drawn, 2 * _PILOT_DRAWS, np.random.default_rng([self.seed, 7]))
            )

        deviations = scores_when_drawn_at(theta).std(axis=0)
        for index in np.flatnonzero(deviations):
            nudge = _NUDGE / deviations[index] * (np.arange(len(theta)) == index)
            above, below = (scores_when_drawn_at(theta + sign * nudge)[:, index].mean() for sign in (1, -1))
            if abs((above - below) / (2 * _NUDGE * deviations[index]) - 1) > _MOST_DISAGREEMENT:
                raise InputError(
                    f"The sampler and the log-density disagree on how {self.roles.parameters[index]!r} "
                    f"changes the rows {_at(theta)}; they must describe one law, whose support does not move."
                )


def _at(theta: Vector) -> str:
    return f"at theta = [{', '.join(f'{value:.4g}' for value in theta)}]"
