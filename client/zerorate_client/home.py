"""A deployed node's folder, opened: who it is, what it offers, and whom it trusts."""

import socket
import ssl
from collections.abc import Mapping
from pathlib import Path

from zerorate.arrays import digest
from zerorate.errors import InputError
from zerorate.storage import write_atomically
from zerorate.studies.loading import load_section
from zerorate.studies.schema import Source
from zerorate.tables.files import require_file
from zerorate_client.config import NodeConfig
from zerorate_client.policy import Policy
from zerorate_client.store import FolderStore
from zerorate_protocol.bundle import RELEASE
from zerorate_protocol.fleet import Profile
from zerorate_protocol.keys import read_private_key
from zerorate_protocol.site import AUTHORITY, CONNECTED, POLICY, PRIVATE_KEY, SITE, Site

_MOST_DESIGNS_TOLD = 200


class Home:
    def __init__(self, folder: Path, tables: Mapping[str, Path]) -> None:
        if not (folder / SITE).is_file():
            raise InputError(
                f"{folder} is not a node's folder: it has no {SITE}. zerorate provision writes one."
            )
        if not (folder / PRIVATE_KEY).exists():
            raise InputError(f"{folder} has no {PRIVATE_KEY}; copy in the one that zerorate keygen wrote.")
        self.folder = folder = folder.absolute()
        self.site = load_section(Site, folder / SITE)
        self.policy = load_section(Policy, folder / POLICY)
        self.key = read_private_key(folder / PRIVATE_KEY)
        if (folder / PRIVATE_KEY).stat().st_mode & 0o077:  # an archive or a copy may have lost the mode
            (folder / PRIVATE_KEY).chmod(0o600)
        self.config = NodeConfig(
            name=self.site.name,
            tables={name: Source(data=path, **self.site.table.model_dump()) for name, path in tables.items()},
            designs=folder / "designs",
            scratch=folder / "scratch",
            learners=self.site.learners,
            folder=folder,
            deployed=True,
        )
        self.config_path = self.config.scratch / "config.json"
        self.instance = digest(f"{socket.gethostname()} {folder.stat().st_ino}".encode()).hex()

    def save_config(self) -> None:
        write_atomically(self.config_path, self.config.model_dump_json().encode())

    def trust(self) -> ssl.SSLContext:
        """The center's own authority, and none of the system's."""
        require_file(self.folder / AUTHORITY)
        try:
            return ssl.create_default_context(cafile=self.folder / AUTHORITY)
        except ssl.SSLError:
            raise InputError(f"{self.folder / AUTHORITY} is not a certificate.") from None

    def profile(self) -> Profile:
        designs = tuple(FolderStore(self.config).designs()[:_MOST_DESIGNS_TOLD])
        return Profile(
            name=self.site.name, release=RELEASE, tables=tuple(self.config.tables), designs=designs
        )

    def mark(self, *, connected: bool) -> None:
        if connected:
            (self.folder / CONNECTED).touch()
        else:
            (self.folder / CONNECTED).unlink(missing_ok=True)
