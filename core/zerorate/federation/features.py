"""The center's record of each node's feature, and the round that installs them."""

from collections.abc import Mapping
from dataclasses import dataclass

from zerorate.arrays import Matrix, blocks_of, digest
from zerorate.federation.messages import Install, Installed
from zerorate.federation.nodes import Nodes, ask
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


def install(nodes: Nodes, mixing: Mapping[str, Matrix], columns: Mapping[str, bytes | Basis]) -> Features:
    """Send each node its mixing matrix. `columns` names what it mixes: the node's draft, or a basis."""
    announce("Sending each node its feature")
    named = [part if isinstance(part, bytes) else fingerprint(part) for part in columns.values()]
    design = digest(*named, *mixing.values(), "\0".join(mixing).encode())
    requests = {
        name: Install(design, mixing[name], draft=part)
        if isinstance(part, bytes)
        else Install(design, mixing[name], basis=part)
        for name, part in columns.items()
    }
    ask(nodes, requests, Installed)
    return Features(design.hex(), dict(mixing))


def reinstall(nodes: Nodes, features: Features, name: str, basis: Basis) -> None:
    """Give one node its feature again. The center's own modality has no store but the center's design."""
    ask(nodes, {name: Install(bytes.fromhex(features.id), features.mixing[name], basis=basis)}, Installed)
