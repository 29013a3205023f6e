"""`zerorate node`: stay up and serve."""

import os
from collections.abc import Mapping
from pathlib import Path

from zerorate.errors import InputError, listing
from zerorate.learners.registry import register_from_files
from zerorate.tables.files import require_file
from zerorate_client.answers import LOGGER
from zerorate_client.home import Home
from zerorate_client.supernode import SuperNode
from zerorate_client.tables import table_of
from zerorate_protocol.site import occupied

_MOST_BYTES_TRIED = 50_000_000  # a larger table is first read when the center asks for it


def serve(folder: Path, tables: Mapping[str, Path]) -> None:
    os.umask(0o077)
    home = Home(folder, tables)
    for path in tables.values():
        require_file(path)
    with occupied(folder):
        home.save_config()
        register_from_files(home.site.learners, home.folder)
        LOGGER.info("Node %r offers %s", home.site.name, listing(tables))
        _try_tables(home)
        try:
            SuperNode(home).serve()
        finally:
            home.mark(connected=False)


def _try_tables(home: Home) -> None:
    """Tell the operator now. A file may still be being written, so the node stays up."""
    for name, source in home.config.tables.items():
        try:
            if source.data.stat().st_size <= _MOST_BYTES_TRIED:
                table_of(home.config, None, name).require_columns(home.policy.columns or ())
        except InputError as error:
            LOGGER.warning("The table %r cannot be used as it is: %s", name, error)
