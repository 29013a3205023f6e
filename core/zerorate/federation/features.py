"""The center's record of each node's feature, and the round that installs them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Matrix, blocks_of, digest
from zerorate.federation.costs import size_bound
from zerorate.federation.messages import Install, Installed
from zerorate.federation.nodes import Nodes, ask
from zerorate.learners.targets import contrasts
from zerorate.models.bases import Basis
from zerorate.progress import announce
from zerorate.storage import fingerprint


@dataclass(frozen=True)
class Features:
    """f_k = (node k's columns) · mixing[k]. Nodes keep theirs under `id`."""

    id: str
    mixing: dict[str, Matrix]

    @property
    def dims(self) -> dict[str, int]:
        return {name: matrix.shape[1] for name, matrix in self.mixing.items()}

    @property
    def blocks(self) -> dict[str, slice]:
        return blocks_of(self.dims)

    def among(self, names: Iterable[str]) -> "Features":
        return Features(self.id, {name: self.mixing[name] for name in names})


def install_bound(values: int) -> int:
    """At least the size of `Install` with a mixing matrix of so many values, and of its reply."""
    return size_bound(
        Install(bytes(8), np.zeros(values, dtype=np.float32) if values else None, bytes(8))
    ) + size_bound(Installed())


def install(nodes: Nodes, mixing: Mapping[str, Matrix], columns: Mapping[str, bytes | Basis]) -> Features:
    """Send each node its mixing matrix. `columns` names what it mixes: the node's draft, or a basis."""
    announce("Sending each node its feature")
    named = [part if isinstance(part, bytes) else fingerprint(part) for part in columns.values()]
    design = digest(*named, *mixing.values(), "\0".join(mixing).encode())
    requests = {
        name: Install(
            design,
            None if np.array_equal(mixing[name], contrasts(len(mixing[name]))) else mixing[name],
            draft=part,
        )
        if isinstance(part, bytes)
        else Install(design, mixing[name], basis=part)
        for name, part in columns.items()
    }
    ask(nodes, requests, Installed)
    return Features(design.hex(), dict(mixing))


def reinstall(nodes: Nodes, features: Features, name: str, basis: Basis) -> None:
    """Give one node its feature again. The center's own modality has no store but the center's design."""
    ask(nodes, {name: Install(bytes.fromhex(features.id), features.mixing[name], basis=basis)}, Installed)
