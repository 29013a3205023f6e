"""A fitted PyTorch network as it is stored. PyTorch itself is imported only when one is used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from zerorate.arrays import Array, Matrix


@dataclass(frozen=True)
class Module:
    architecture: str  # built in, or registered by the node's operator
    shape: tuple[int, ...]
    outputs: int
    state: dict[str, Array]
    kind: Literal["module"] = "module"

    @cached_property
    def _network(self) -> Any:
        from zerorate.learners.networks import restore

        return restore(self)

    def predict(self, inputs: Matrix) -> Matrix:
        from zerorate.learners.networks import outputs_of

        return outputs_of(self._network, inputs, self.shape)
