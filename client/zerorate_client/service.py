"""`zerorate node`: stay up and serve."""

import os
import threading
from collections.abc import Mapping
from pathlib import Path

from threadpoolctl import threadpool_limits

from zerorate.errors import InputError, listing
from zerorate.learners.registry import register_from_files
from zerorate.tables.files import require_file
from zerorate_client.answers import LOGGER
from zerorate_client.home import Home
from zerorate_client.live import stream
from zerorate_client.spool import SPOOL, start_spooling
from zerorate_client.supernode import SuperNode
from zerorate_client.tables import table_of
from zerorate_protocol.site import occupied

_MOST_BYTES_TRIED = 50_000_000  # a larger table is first read when the center asks for it


def serve(folder: Path, tables: Mapping[str, Path]) -> None:
    os.umask(0o077)
    piped = [name for name, path in tables.items() if str(path) == "-"]
    if len(piped) > 1:
        raise InputError("Only one table can come from standard input.")
    home = Home(folder, {**tables, **dict.fromkeys(piped, folder / SPOOL)})
    for name in tables.keys() - set(piped):
        require_file(tables[name])
    with occupied(folder):
        if piped:
            start_spooling(folder / SPOOL)
        home.save_config()
        register_from_files(home.site.learners, home.folder)
        LOGGER.info("Node %r offers %s", home.site.name, listing(tables))
        _try_tables(home, [name for name in tables if name not in piped])
        threadpool_limits(1)  # for good, since a run and a live stream may compute at the same time
        node = SuperNode(home)
        threading.Thread(target=stream, args=(home, node.accepted), daemon=True).start()
        try:
            node.serve()
        finally:
            home.mark(connected=False)


def _try_tables(home: Home, names: list[str]) -> None:
    """Tell the operator now. A file may still be being written, so the node stays up."""
    for name in names:
        try:
            if home.config.tables[name].data.stat().st_size <= _MOST_BYTES_TRIED:
                offered = table_of(home.config, None, name).columns
                if absent := set(home.policy.columns or ()) - set(offered):
                    LOGGER.warning(
                        "The policy allows %s, which the table %r lacks", listing(sorted(absent)), name
                    )
        except InputError as error:
            LOGGER.warning("The table %r cannot be used as it now is: %s", name, error)
