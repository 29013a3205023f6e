"""Features for estimation at one θ: the optimal ones, and those that they are compared with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.linalg import block_diag

from zerorate.arrays import Matrix, Vector
from zerorate.ascent import Regression, best_features, orthonormal
from zerorate.errors import InputError
from zerorate.estimation.continuous import ContinuousFamily
from zerorate.estimation.family import Family, Local, column_blocks
from zerorate.estimation.risk import Risk, require_seen
from zerorate.linalg import leading
from zerorate.models.bases import Basis, Indicators
from zerorate.studies.settings import FeatureRule

_FITTING_STREAM = 1  # features are fitted to other draws than those that they are measured on
_TOLERANCE = 1e-10


@dataclass(frozen=True)
class FeatureSet:
    """Each node's columns and their mixing. The center's own features are all its columns."""

    bases: dict[str, Annotated[Basis, Field(discriminator="kind")]]
    mixing: dict[str, Matrix]
    notes: tuple[str, ...] = ()

    def local(self, family: Family, theta: Vector, stream: int = 0) -> Local:
        return family.local(theta, self.bases, block_diag(*self.mixing.values()), stream)

    def of_node(self, node: str) -> "FeatureSet":
        return FeatureSet(
            self.bases, {name: m if name == node else m[:, :0] for name, m in self.mixing.items()}
        )


def choose_features(
    family: Family, theta: Vector, dims: Mapping[str, int | None], rule: FeatureRule | None, seed: int
) -> FeatureSet:
    """As many numbers as there are parameters are always enough, and are the default."""
    roles, enough = family.roles, len(theta)
    sizes = {name: min(dims.get(name) or enough, enough) for name in roles.senders}
    bases = dict(family.bases(theta))
    local = family.local(theta, bases, stream=_FITTING_STREAM)
    require_seen(
        local,
        roles,
        "any means that the nodes could send",
        "fix it, or give one node both variables that it links",
    )
    if rule == "network":
        bases = _networks(family, theta, dict.fromkeys(roles.nodes, enough) | sizes, seed)
        local = family.local(theta, bases, stream=_FITTING_STREAM)
    columns, blocks = local.columns, column_blocks(bases)
    if rule == "types":
        return FeatureSet(bases, {name: _counts(basis) for name, basis in bases.items()})
    if rule == "singular-vectors":
        mixing = {
            name: _singular_vectors(columns.part(block), sizes.get(name)) for name, block in blocks.items()
        }
        return FeatureSet(bases, mixing, _scope_notes(local, blocks))
    objective = Risk(roles.weights, columns.explained())
    return FeatureSet(
        bases,
        best_features(columns, blocks, sizes, objective, enough=enough, seed=seed, tolerance=_TOLERANCE),
    )


def _networks(family: Family, theta: Vector, dims: Mapping[str, int], seed: int) -> dict[str, Basis]:
    if not isinstance(family, ContinuousFamily):
        raise InputError("--features network is for continuous rows; a table's optimal features are exact.")
    from zerorate.estimation.network import train_networks

    return dict(train_networks(family, theta, dims, seed))


def _counts(basis: Basis) -> Matrix:
    if not isinstance(basis, Indicators):
        raise InputError("--features types counts symbols, so it needs a log-linear model.")
    return basis.counts


def _singular_vectors(own: Regression, count: int | None) -> Matrix:
    """The slides' rule: the node's own score, along the top singular vectors of its own Fisher matrix."""
    white = own.whitener()
    return orthonormal(white if count is None else white @ leading(white.T @ own.cross, count))


def _scope_notes(local: Local, blocks: Mapping[str, slice]) -> tuple[str, ...]:
    white = block_diag(*(local.columns.part(block).whitener() for block in blocks.values()))
    dependence = np.abs(local.columns.project(white).covariance - np.eye(white.shape[1])).max()
    if dependence <= max(1e-8, 6 / np.sqrt(local.draws)):
        return ()
    return ("The singular-vector rule is stated for independent nodes, and these are dependent.",)
