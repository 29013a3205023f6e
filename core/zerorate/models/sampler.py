"""A model known only through a function that draws its rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from zerorate.arrays import Array, Matrix
from zerorate.capacity import MOST_SAMPLED_VALUES, require_within
from zerorate.errors import InputError, listing
from zerorate.models.bases import Splines, checked_width
from zerorate.models.model import Model, normalised_priors, numeric_array
from zerorate.models.rows import RowLaw

# (hypothesis, count, generator) -> for each node, `count` numbers or `count` rows of numbers
Sampler = Callable[[str, int, np.random.Generator], Mapping[str, Any]]

_PILOT_DRAWS = 10_000
_FEWEST_DRAWS, _MOST_DRAWS = 10_000, 200_000
_VALUES_WANTED = 12_000_000  # draws × columns × hypotheses
_RIDGE = 2.0  # in units of one draw


@dataclass(frozen=True)
class SamplerModel(Model):
    """Features are fitted to one set of draws, and every figure is measured on another."""

    sampler: Sampler
    draws: int | None
    seed: int

    @classmethod
    def of(
        cls,
        sampler: Sampler,
        hypotheses: Sequence[str],
        nodes: Sequence[str],
        priors: Sequence[float] | None = None,
        draws: int | None = None,
        seed: int = 0,
    ) -> Self:
        return cls(
            tuple(hypotheses), tuple(nodes), normalised_priors(priors, hypotheses), sampler, draws, seed
        )

    def draw(self, hypothesis: int, count: int, generator: np.random.Generator) -> dict[str, Array]:
        name = self.hypotheses[hypothesis]
        return checked_draws(lambda: self.sampler(name, count, generator), self.nodes, count, f"for {name!r}")

    @cached_property
    def bases(self) -> dict[str, Splines]:
        pilots = self._samples(_PILOT_DRAWS, stream=0)
        if any(len({pilot[node].shape for pilot in pilots}) > 1 for node in self.nodes):
            raise InputError(
                "The sampler must give a node the same number of variables under every hypothesis."
            )
        return {node: Splines.fit(np.vstack([pilot[node] for pilot in pilots])) for node in self.nodes}

    @cached_property
    def laws(self) -> list[RowLaw]:
        return self._laws(stream=1)

    @cached_property
    def held_out_laws(self) -> list[RowLaw]:
        return self._laws(stream=2)

    @property
    def ridge(self) -> float:
        return _RIDGE / self._count

    def pooled_exponent(self, first: int, second: int, node: str | None = None) -> None:
        return None

    @cached_property
    def _count(self) -> int:
        values = checked_width(self.bases.values()) * len(self.hypotheses)
        count = self.draws or min(max(_VALUES_WANTED // values, _FEWEST_DRAWS), _MOST_DRAWS)
        require_within(count * values, MOST_SAMPLED_VALUES, "The draws fill {} cells", "lower draws")
        return count

    def _samples(self, count: int, stream: int) -> list[dict[str, Array]]:
        generator = np.random.default_rng([self.seed, stream])
        return [self.draw(index, count, generator) for index in range(len(self.hypotheses))]

    def _laws(self, stream: int) -> list[RowLaw]:
        samples = self._samples(self._count, stream)
        return RowLaw.of_samples(
            [np.hstack([basis.columns(rows[node]) for node, basis in self.bases.items()]) for rows in samples]
        )


def checked_draws(draw: Callable[[], Any], nodes: Sequence[str], count: int, when: str) -> dict[str, Array]:
    """Call the user's sampler, and return a matrix of `count` rows for each node."""
    try:
        drawn = draw()
    except Exception as error:
        raise InputError(f"The sampler failed {when} with {type(error).__name__}: {error}.") from error
    if not isinstance(drawn, Mapping) or not drawn.keys() >= set(nodes):
        raise InputError(f"The sampler must return a dict with an array for each of {listing(nodes)}.")
    return {node: _rows(drawn[node], count, f"What the sampler drew for {node!r} {when}") for node in nodes}


def _rows(values: Any, count: int, what: str) -> Matrix:
    array = numeric_array(values, what)
    if array.shape[:1] != (count,) or not array.size:
        raise InputError(f"{what} has shape {array.shape}, and {count:,} rows were asked for.")
    if not np.isfinite(array).all():
        raise InputError(f"{what} holds a number that is not finite.")
    return array.reshape(count, -1).astype(np.float64)
