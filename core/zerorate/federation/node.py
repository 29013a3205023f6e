"""A node: it answers each request from its own tables and its store, and remembers nothing else."""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from zerorate.arrays import Integers
from zerorate.capacity import MOST_CLASSES
from zerorate.codebook import Coder
from zerorate.errors import InputError
from zerorate.federation import messages as m
from zerorate.federation.guard import Guard
from zerorate.federation.parts import Part
from zerorate.federation.proposals import Draft, Fit, propose, refine
from zerorate.learners.ensemble import Stages, fit_ensemble
from zerorate.learners.targets import contrasts
from zerorate.linalg import one_thread
from zerorate.quantise import MOST_BITS
from zerorate.tables.ids import Ids, whole_numbers
from zerorate.tables.spans import Spans
from zerorate.tables.streamed import AnyTable

Record = TypeVar("Record")


class StateError(InputError):
    """The center named a design or a list of rows that this node does not hold."""


class RequestError(InputError):
    """No center that follows the protocol would send this request."""


class Store(Protocol):
    """Records by type and key."""

    def put(self, key: bytes, record: object) -> None: ...

    def get(self, kind: type[Record], key: bytes) -> Record | None: ...

    def drop(self, kind: type, key: bytes) -> None: ...


@dataclass(frozen=True)
class NamedRows:
    """Where the IDs that the center named lie in the node's table, or -1."""

    positions: Integers


@dataclass(frozen=True)
class SelectedRows:
    table: str
    rows: Spans


class Node:
    def __init__(
        self,
        name: str,
        tables: Callable[[str], AnyTable],
        store: Store,
        fit: Fit = fit_ensemble,
        guard: Guard | None = None,
    ) -> None:
        self._fit = fit
        self._name = name
        self._tables = tables
        self._store = store
        self._guard = guard or Guard()

    def answer(self, request: m.Request) -> m.Reply:
        """Answering a request twice does no harm, since its first reply may have been lost."""
        match request:
            case m.Hello():
                return m.Introduction(self._name)
            case m.ListRows():
                ids = self._tables(request.table).ids
                self._guard.admit_list(request.table)
                return _listed(ids)
            case m.Align():
                ids = self._tables(request.table).ids
                return m.Aligned(ids.digest() == request.digest, ids.count, self._guard.fewest_rows)
            case m.NameRows():
                return self._find_named(request)
            case m.Select():
                return self._select(request)
            case m.Install():
                return self._install(request)
        with one_thread():
            return self._average(request) if isinstance(request, m.Average) else self._learn(request)

    def _stored(self, kind: type[Record], key: bytes, what: str) -> Record:
        record = self._store.get(kind, key)
        if record is None:
            raise StateError(f"It does not hold {what} {key.hex()}; run the design again with this node.")
        return record

    @property
    def fewest_rows(self) -> int:
        return self._guard.fewest_rows

    def admitted(self, design: bytes) -> Part:
        part = self._stored(Part, design, "the design")
        if part.node != self._name:
            raise StateError(f"It holds the part of node {part.node!r} in design {design.hex()}.")
        self._guard.admit_feature(*part.extent)
        return part

    def _find_named(self, request: m.NameRows) -> m.Held:
        ids = self._tables(request.table).ids
        if ids.text is None:
            raise InputError(
                "Its rows are matched by position and the center's by ID; use one way for all files."
            )
        positions = ids.find(request.ids)
        self._store.put(Ids(len(request.ids), request.ids).digest(), NamedRows(positions))
        held = positions >= 0
        return m.Held(held, "" if held.any() else ids.shape())

    def _select(self, request: m.Select) -> m.Selected:
        ids, rows = self._tables(request.table).ids, request.rows
        if ids.digest() != request.named:
            positions = self._stored(NamedRows, request.named, "the list of IDs").positions
            _require(rows.within(len(positions)), "rows outside the list")
            rows = Spans.of(positions[rows.positions()])
        _require(rows.within(ids.count), "rows outside the table")
        receipt = m.Receipt(len(rows), ids.digest(rows))
        self._store.put(receipt.digest, SelectedRows(request.table, rows))
        return m.Selected(receipt)

    def _selected(self, key: bytes) -> tuple[str, AnyTable, Spans]:
        selected = self._stored(SelectedRows, key, "the list of rows")
        table = self._tables(selected.table)
        if not selected.rows.within(table.ids.count):
            raise InputError(f"{table.origin} lost rows during the run.")
        return selected.table, table, selected.rows

    def _learn(self, request: m.Propose | m.Refine) -> m.Columns:
        name, table, rows = self._selected(request.selection)
        receipt = m.Receipt(len(rows), table.ids.digest(rows))
        _require(1 <= request.bits <= MOST_BITS, f"{request.bits} bits")
        admit = partial(self._guard.admit_design_rows, name, table)
        if isinstance(request, m.Propose):
            _require(request.classes <= MOST_CLASSES, f"{request.classes:,} classes")
            draft, reply = propose(request, table, rows.positions(), receipt, self._fit, admit)
        else:
            earlier = self._stored(Draft, request.draft, "the draft")
            admit(rows.at(earlier.places))
            draft, reply = refine(request, earlier, table, rows.positions(), receipt)
            if draft is earlier:
                return reply
        self._store.put(reply.draft, draft)
        return reply

    def _install(self, request: m.Install) -> m.Installed:
        """A design is named by its content, so one that is held is never replaced."""
        with suppress(InputError):
            self.admitted(request.design)
            return m.Installed()
        if request.basis is not None and request.mixing is not None:
            part = Part(self._name, request.basis, request.mixing)
        else:
            stages = self._stored(Draft, request.draft, "the draft").stages
            mixing = contrasts(stages.width) if request.mixing is None else request.mixing
            part = Part(self._name, Stages(stages.ensembles[: len(mixing) // stages.width]), mixing)
        _require(part.mixing.ndim == 2, "a mixing that is not a matrix")
        self._guard.admit_feature(*part.extent)
        self._store.put(request.design, part)
        self._store.drop(Draft, request.draft)
        return m.Installed()

    def _average(self, request: m.Average) -> m.Means:
        name, table, selected = self._selected(request.selection)
        _require(len(request.sizes) == len(request.repeats) and all(request.sizes), "empty batches")
        stop = request.start + sum(map(operator.mul, request.sizes, request.repeats))
        _require(request.start < stop <= len(selected), "rows outside the list")
        sizes, rows = np.repeat(request.sizes, request.repeats), selected.part(request.start, stop)
        return self.means(
            request.design, name, table, rows, sizes, request.quantiser, (request.selection, selected)
        )

    def means(
        self,
        design: bytes,
        name: str,
        table: AnyTable,
        rows: Spans,
        sizes: Integers,
        quantiser: Coder | None,
        selection: tuple[bytes, Spans] | None = None,
    ) -> m.Means:
        """The mean feature of each of the consecutive batches of `rows`."""
        key, among = selection or (b"", rows)
        means, unknown = self.admitted(design).means(table, rows, sizes, among, (design, key))
        self._guard.admit_means(name, table, rows, sizes, design, means.shape[1])
        receipt = m.Receipt(len(rows), table.ids.digest(rows))
        if quantiser is None:
            return m.Means(receipt, means, None, unknown)
        return m.Means(receipt, None, quantiser.encode(means), unknown)


def _listed(ids: Ids) -> m.RowList:
    """Whole numbers go as stretches, which for most tables is one."""
    numbers = None if ids.text is None else whole_numbers(ids.text)
    return (
        m.RowList(ids.count, ids.text, None)
        if numbers is None
        else m.RowList(ids.count, None, Spans.of(numbers))
    )


def _require(condition: bool, asked: str) -> None:
    if not condition:
        raise RequestError(f"The center asked for {asked}.")
