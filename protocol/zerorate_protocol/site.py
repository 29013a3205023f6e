"""A node's folder, which the center's operator writes and the node's operator runs."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import Field

from zerorate.errors import InputError
from zerorate.studies.schema import Layout, Section

SITE = "node.toml"
POLICY = "policy.toml"
AUTHORITY = "authority.crt"
CERTIFICATE = "node.crt"
PRIVATE_KEY = "node.key"
PUBLIC_KEY = "node.pub"
CONNECTED = ".connected"  # touched at each pull, for health checks

Port = Annotated[int, Field(ge=1, le=65535)]


class Address(Section):
    """Where the nodes find the center."""

    host: str
    port: Port
    live_port: Port

    def at(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


class Site(Section):
    name: str
    center: Address
    table: Layout = Layout()  # of every table that the node offers
    learners: dict[str, str] = Field(default_factory=dict)


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """One process serves a folder. The system frees the lock however that process ends."""
    with (folder / ".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is already serving {folder}.") from None
        yield
