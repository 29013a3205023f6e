"""The tables that a node offers, as far as its policy shows them."""

from dataclasses import replace
from functools import lru_cache

import polars as pl

from zerorate.errors import InputError, listing, suggestion
from zerorate.studies.schema import Source
from zerorate.tables.files import require_file
from zerorate.tables.table import Table, read_table
from zerorate_client.config import NodeConfig
from zerorate_client.policy import Policy, PolicyError


class UnknownTableError(InputError):
    """The center named a table that the operator does not offer."""


def source_of(config: NodeConfig, name: str) -> Source:
    if name not in config.tables:
        raise UnknownTableError(f"It offers no table {name!r}; {suggestion(name, config.tables)}")
    return config.tables[name]


def table_of(config: NodeConfig, policy: Policy | None, name: str) -> Table:
    source = source_of(config, name)
    require_file(source.data)
    status = source.data.stat()
    return shown(_read_once(source, (status.st_ino, status.st_mtime_ns, status.st_size)), policy)


def shown(table: Table, policy: Policy | None) -> Table:
    """The allowed columns, in the table's own order."""
    if policy is None or policy.columns is None or set(policy.columns) >= set(table.frame.columns):
        return table
    if not (allowed := [column for column in table.frame if column.name in policy.columns]):
        raise PolicyError("columns", f"none of {listing(table.frame.columns)} is allowed.")
    return replace(table, frame=pl.DataFrame(allowed), shape=None)


@lru_cache(maxsize=1)
def _read_once(source: Source, version: tuple[int, ...]) -> Table:
    """A process that answers many messages reads its file again only when it has changed."""
    return read_table(source)
