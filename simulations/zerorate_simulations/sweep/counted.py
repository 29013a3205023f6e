"""Nodes in this process whose messages are encoded and counted, and which reuse what they have learned."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from zerorate.arrays import Integers, Matrix, digest
from zerorate.federation.columns import DesignRows, gather_columns
from zerorate.federation.memory import MemoryNodes, MemoryStore
from zerorate.federation.messages import Reply, Request
from zerorate.federation.node import Node
from zerorate.federation.nodes import Nodes
from zerorate.learners.ensemble import Ensemble, fit_ensemble
from zerorate.learners.targets import Targets
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster
from zerorate.tables.table import Table
from zerorate_protocol.codec import encode
from zerorate_protocol.ledger import Ledger, phase_of


@dataclass
class Cost:
    """What a piece of work would have cost had nothing been reused."""

    ledger: Ledger = field(default_factory=Ledger)
    seconds: float = 0.0


class _KeepingStore(MemoryStore):
    def drop(self, kind: type, key: bytes) -> None:
        """A draft is installed again for each point."""


class CountedNodes(MemoryNodes):
    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(names)
        self.stores = {name: _KeepingStore() for name in self.stores}
        self._cost, self._designing = Cost(), False
        self._fits: dict[object, tuple[tuple[Ensemble, Matrix], float]] = {}
        self._gathered: dict[object, tuple[DesignRows, Cost]] = {}

    @contextmanager
    def counting(self, *, designing: bool) -> Iterator[Cost]:
        outer, started = (self._cost, self._designing), time.process_time()
        self._cost, self._designing = Cost(), designing
        try:
            yield self._cost
        finally:
            self._cost.seconds += time.process_time() - started
            self._cost, self._designing = outer

    def exchange(self, requests: Mapping[str, Request]) -> dict[str, Reply]:
        replies, ledger = super().exchange(requests), self._cost.ledger
        for name, request in requests.items():
            phase = phase_of(request, designing=self._designing)
            ledger.record(phase, name, "down", encode(request))
            ledger.record(phase, name, "up", encode(replies[name]))
        ledger.rounds += 1
        return replies

    def node(self, name: str) -> Node:
        return Node(name, lambda _: self._table(name), self.stores[name], self.fit)

    def fit(
        self, table: Table, rows: Integers, targets: Targets, folds: Integers, learner: str, seed: int
    ) -> tuple[Ensemble, Matrix]:
        key, started = (id(table), digest(rows, targets.columns, folds), learner, seed), time.process_time()
        if key in self._fits:
            self._cost.seconds += self._fits[key][1]
        else:
            self._fits[key] = (
                fit_ensemble(table, rows, targets, folds, learner, seed),
                time.process_time() - started,
            )
        return self._fits[key][0]

    def gather(
        self, nodes: Nodes, roster: Roster, budgets: Mapping[str, Budget], settings: Settings, *sizes: int
    ) -> DesignRows:
        """The nodes' columns do not depend on dims and bits, unless a budget must leave room for them."""
        learners = tuple(budget.learner for budget in budgets.values())
        mixed = settings.shares_out or any(budget.dims for budget in budgets.values())
        key = settings.design_bytes, settings.design_bytes and mixed, settings.seed, learners, sizes
        started = time.process_time()
        if key not in self._gathered:
            with self.counting(designing=True) as cost:
                rows = gather_columns(nodes, roster, budgets, settings, *sizes)
            self._gathered[key] = rows, cost
        rows, cost = self._gathered[key]
        self._cost.ledger.add(cost.ledger.report())
        self._cost.seconds += cost.seconds - (time.process_time() - started)
        return rows
