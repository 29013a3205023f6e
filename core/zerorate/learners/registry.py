"""Learners that a node's operator brings. The center asks for one by name, and never sends code."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from zerorate.errors import InputError
from zerorate.studies.attachments import function_at

# (the shape of one row, the number of outputs) -> a scikit-learn estimator or a torch.nn.Module
Factory = Callable[[tuple[int, ...], int], Any]

REGISTERED: dict[str, Factory] = {}


def register_learner(name: str, factory: Factory) -> None:
    """Offer `factory(shape, outputs)` under `name` to the nodes in this process."""
    REGISTERED[name] = factory


def register_from_files(references: Mapping[str, str], folder: Path) -> None:
    for name in references.keys() - REGISTERED.keys():
        register_learner(name, function_at(references[name], folder))


def build(name: str, shape: tuple[int, ...], outputs: int) -> Any:
    if name not in REGISTERED:
        raise InputError(f"The design uses the learner {name!r}; name it under [learners] in the study.")
    return REGISTERED[name](shape, outputs)
