"""Nodes inside this process, for data that is already in one place."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from zerorate.errors import InputError
from zerorate.federation.messages import Reply, Request
from zerorate.federation.node import Node
from zerorate.federation.nodes import Nodes
from zerorate.tables.table import Table

Record = TypeVar("Record")


class MemoryStore:
    def __init__(self) -> None:
        self._records: dict[tuple[type, bytes], Any] = {}

    def put(self, key: bytes, record: object) -> None:
        self._records[type(record), key] = record

    def get(self, kind: type[Record], key: bytes) -> Record | None:
        return self._records.get((kind, key))

    def drop(self, kind: type, key: bytes) -> None:
        self._records.pop((kind, key), None)


class MemoryNodes:
    """Set `tables` to give each node its rows, and replace it to run a design on new ones."""

    def __init__(self, names: Iterable[str]) -> None:
        self.tables: dict[str, Table] = {}
        self.stores = {name: MemoryStore() for name in names}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.stores)

    def exchange(self, requests: Mapping[str, Request]) -> dict[str, Reply]:
        return {name: self.node(name).answer(request) for name, request in requests.items()}

    def node(self, name: str) -> Node:
        return Node(name, lambda _: self._table(name), self.stores[name])

    def _table(self, name: str) -> Table:
        if name not in self.tables:
            raise InputError(f"The design has a node {name!r}, and no rows were given for it.")
        return self.tables[name]


class WithOwnModality:
    """Other nodes, and beside them one that the center holds itself, which costs no traffic."""

    def __init__(self, others: Nodes, name: str, table: Table) -> None:
        self._others, self._name, self._own = others, name, MemoryNodes([name])
        self._own.tables = {name: table}

    @property
    def names(self) -> tuple[str, ...]:
        return (self._name, *self._others.names)

    def exchange(self, requests: Mapping[str, Request]) -> dict[str, Reply]:
        sent = {name: request for name, request in requests.items() if name != self._name}
        replies = self._own.exchange({name: requests[name] for name in requests.keys() - sent.keys()})
        return replies | dict(self._others.exchange(sent) if sent else {})


def tables_of(views: Mapping[str, Any]) -> dict[str, Table]:
    """Arrays or data frames by node, with the same rows in the same order."""
    return {name: Table.from_values(f"View {name!r}", views[name]) for name in sorted(views)}
