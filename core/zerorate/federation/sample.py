"""The nodes' held-out features, which the center keeps so that it can make a rule for any set of nodes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.codebook import Codebook, Coder
from zerorate.errors import InputError, suggestion
from zerorate.quantise import Quantiser


@dataclass(frozen=True)
class Refit:
    """The features that a mixing found without one fold gives. Scored on that fold, they flatter nothing."""

    features: dict[str, Matrix]
    mixing: dict[str, Matrix]


@dataclass(frozen=True)
class Sample:
    features: dict[str, Matrix]
    bits: dict[str, int]
    truth: Vector  # classes by number, or numeric labels
    weights: Vector
    folds: Integers
    codebooks: dict[str, Codebook] = field(default_factory=dict)
    refits: dict[int, Refit] = field(default_factory=dict)  # by fold, if the mixing was fitted to the labels

    def quantisers(self, bits: int | None = None) -> dict[str, Coder]:
        return {
            name: self.codebooks[name]
            if bits is None and name in self.codebooks
            else Quantiser.fit(values, bits or self.bits[name])
            for name, values in self.features.items()
        }

    def received(self, features: Mapping[str, Matrix] | None = None) -> Matrix:
        """The stacked features, by default the sample's own, as they arrive."""
        features = features or self.features
        return np.hstack([own.round(features[name]) for name, own in self.quantisers().items()])

    def without(self, absent: Iterable[str], known: Mapping[str, object]) -> Self:
        for name in set(absent) - known.keys():
            raise InputError(f"The design has no node {name!r}; {suggestion(name, known)}")
        if not (features := {name: values for name, values in self.features.items() if name not in absent}):
            raise InputError("No node that sends anything would be left.")
        return replace(self, features=features)
