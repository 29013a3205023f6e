"""The tables that a node offers, as far as its policy shows them."""

from functools import lru_cache
from typing import TypeVar, cast

from zerorate.errors import InputError, listing, suggestion
from zerorate.studies.schema import Source
from zerorate.tables.files import require_file
from zerorate.tables.streamed import AnyTable, open_table
from zerorate_client.config import NodeConfig
from zerorate_client.policy import Policy, PolicyError

Shown = TypeVar("Shown", bound=AnyTable)


class UnknownTableError(InputError):
    """The center named a table that the operator does not offer."""


def source_of(config: NodeConfig, name: str) -> Source:
    if name not in config.tables:
        raise UnknownTableError(f"It offers no table {name!r}; {suggestion(name, config.tables)}")
    return config.tables[name]


def table_of(config: NodeConfig, policy: Policy | None, name: str) -> AnyTable:
    source = source_of(config, name)
    require_file(source.data)
    status = source.data.stat()
    return shown(_read_once(source, (status.st_ino, status.st_mtime_ns, status.st_size)), policy)


def shown(table: Shown, policy: Policy | None) -> Shown:
    if policy is None or policy.columns is None:
        return table
    if not set(policy.columns) & set(table.columns):
        raise PolicyError("columns", f"none of {listing(table.columns)} is allowed.")
    return cast(Shown, table.only(policy.columns))


@lru_cache(maxsize=1)
def _read_once(source: Source, version: tuple[int, ...]) -> AnyTable:
    """A process that answers many messages reads its file again only when it has changed."""
    return open_table(source)
