"""A node's records on disk, since every message may reach a new process."""

from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from zerorate import storage
from zerorate.federation.node import NamedRows, SelectedRows
from zerorate.federation.parts import Part
from zerorate.federation.proposals import Draft
from zerorate_client.config import NodeConfig

Record = TypeVar("Record")


def part_path(designs: Path, design: str) -> Path:
    return designs / f"part-{design}.json"


@lru_cache(maxsize=4)
def _part_at(path: Path, version: int) -> Any:
    """A live stream uses one part many times a second."""
    return storage.load(Part, path)


class FolderStore:
    def __init__(self, config: NodeConfig) -> None:
        self._config = config

    def _path(self, kind: type, key: bytes) -> Path:
        if kind is Part:
            return part_path(self._config.designs, key.hex())
        return self._config.scratch / f"{kind.__name__.lower()}-{key.hex()}.json"

    def put(self, key: bytes, record: object) -> None:
        storage.save(record, self._path(type(record), key))

    def get(self, kind: type[Record], key: bytes) -> Record | None:
        path = self._path(kind, key)
        if not path.exists():
            return None
        return _part_at(path, path.stat().st_mtime_ns) if kind is Part else storage.load(kind, path)

    def drop(self, kind: type, key: bytes) -> None:
        storage.remove(self._path(kind, key))

    def clear_scratch(self) -> None:
        for kind in (NamedRows, SelectedRows, Draft):
            for path in self._config.scratch.glob(f"{kind.__name__.lower()}-*"):
                path.unlink()

    def designs(self) -> list[str]:
        """The IDs of those that it holds, newest first."""
        paths = self._config.designs.glob(part_path(Path(), "*").name)
        newest = sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True)
        return [path.stem.removeprefix("part-") for path in newest]
