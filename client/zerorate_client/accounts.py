"""What a node has given out about each row, over all runs, so that its limits add up."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import repeat
from pathlib import Path

from zerorate.arrays import Integers

_SCHEMA = """
PRAGMA user_version = 1;
CREATE TABLE IF NOT EXISTS designed (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS averaged (id TEXT PRIMARY KEY, batch BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS numbers (id TEXT, design BLOB, dims INT, PRIMARY KEY (id, design)) WITHOUT ROWID;
CREATE TEMP TABLE asked (id TEXT PRIMARY KEY, batch BLOB) WITHOUT ROWID;
"""
_SECONDS_WAITED = 300  # for a live stream and a run that account at the same time


class Accounts:
    """Questions about the rows of one request."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def _one(self, query: str) -> int:
        return self._connection.execute(query).fetchone()[0]

    def distinct(self) -> int:
        return self._one("SELECT count(*) FROM asked")

    def any_designed(self) -> bool:
        return bool(self._one("SELECT EXISTS (SELECT 1 FROM asked CROSS JOIN designed USING (id))"))

    def any_averaged(self) -> bool:
        return bool(self._one("SELECT EXISTS (SELECT 1 FROM asked CROSS JOIN averaged USING (id))"))

    def add_design_rows(self) -> int:
        """How many different rows have then been design rows."""
        self._connection.execute("INSERT OR IGNORE INTO designed SELECT id FROM asked")
        return self._one("SELECT count(*) FROM designed")

    def add_batches(self) -> bool:
        """Whether each batch is new or is exactly an earlier one."""
        self._connection.execute("INSERT OR IGNORE INTO averaged SELECT id, batch FROM asked")
        return not self._one(
            "SELECT EXISTS (SELECT 1 FROM asked CROSS JOIN averaged USING (id) "
            "WHERE asked.batch != averaged.batch)"
        )

    def add_numbers(self, design: bytes, dims: int) -> int:
        """The most numbers that any of the rows has then given, with each design counted once."""
        self._connection.execute("INSERT OR IGNORE INTO numbers SELECT id, ?, ? FROM asked", (design, dims))
        return self._one("SELECT max((SELECT sum(dims) FROM numbers WHERE numbers.id = asked.id)) FROM asked")


@contextmanager
def open_accounts(path: Path, keys: list[str], sizes: Integers | None = None) -> Iterator[Accounts]:
    """For rows in consecutive batches of `sizes`. What is added is kept only if nothing is raised."""
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path, _SECONDS_WAITED, isolation_level=None)) as connection:
        connection.executescript(_SCHEMA)
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            rows = zip(keys, repeat(None)) if sizes is None else _in_batches(keys, sizes)
            connection.executemany("INSERT OR IGNORE INTO asked VALUES (?, ?)", rows)
            yield Accounts(connection)


def _in_batches(keys: list[str], sizes: Integers) -> Iterator[tuple[str, bytes]]:
    start = 0
    for size in sizes.tolist():
        batch = sorted(keys[start : start + size])
        yield from zip(batch, repeat(hashlib.sha256("\0".join(batch).encode()).digest()[:20]))
        start += size
