"""A node: it answers each request from its own tables and its store, and remembers nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Protocol, TypeVar

import numpy as np
from pydantic import Field

from zerorate.arrays import Integers, Matrix, chunks
from zerorate.errors import InputError
from zerorate.federation import messages as m
from zerorate.federation.proposals import Draft, Fit, propose, refine
from zerorate.learners.ensemble import Stages, fit_ensemble
from zerorate.learners.targets import contrasts
from zerorate.linalg import one_thread
from zerorate.models.bases import Basis
from zerorate.tables.ids import Ids
from zerorate.tables.spans import Spans
from zerorate.tables.table import Table

_CELLS_AT_A_TIME = 1 << 21

Record = TypeVar("Record")


class StateError(InputError):
    """The center named a design or a list of rows that this node does not hold."""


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


@dataclass(frozen=True)
class Part:
    """A node's part of a design: f_k = columns · mixing."""

    node: str
    columns: Annotated[Stages | Basis, Field(discriminator="kind")]
    mixing: Matrix


class Node:
    def __init__(
        self, name: str, tables: Callable[[str], Table], store: Store, fit: Fit = fit_ensemble
    ) -> None:
        self._fit = fit
        self._name = name
        self._tables = tables
        self._store = store

    def answer(self, request: m.Request) -> m.Reply:
        match request:
            case m.Hello():
                return m.Introduction(self._name)
            case m.Align():
                ids = self._tables(request.table).ids
                return m.Aligned(ids.digest() == request.digest, ids.count)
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
            rows = Spans.of(
                self._stored(NamedRows, request.named, "the list of IDs").positions[rows.positions()]
            )
        receipt = m.Receipt(len(rows), ids.digest(rows))
        self._store.put(receipt.digest, SelectedRows(request.table, rows))
        return m.Selected(receipt)

    def _selected(self, key: bytes) -> tuple[Table, Spans]:
        selected = self._stored(SelectedRows, key, "the list of rows")
        return self._tables(selected.table), selected.rows

    def _learn(self, request: m.Propose | m.Refine) -> m.Columns:
        table, rows = self._selected(request.selection)
        receipt = m.Receipt(len(rows), table.ids.digest(rows))
        if isinstance(request, m.Propose):
            draft, reply = propose(request, table, rows.positions(), receipt, self._fit)
        else:
            earlier = self._stored(Draft, request.draft, "the draft")
            draft, reply = refine(request, earlier, table, rows.positions(), receipt)
            if draft is earlier:
                return reply
            self._store.drop(Draft, request.draft)
        self._store.put(reply.draft, draft)
        return reply

    def _install(self, request: m.Install) -> m.Installed:
        if request.basis is not None and request.mixing is not None:
            part = Part(self._name, request.basis, request.mixing)
        else:
            stages = self._stored(Draft, request.draft, "the draft").stages
            mixing = contrasts(stages.width) if request.mixing is None else request.mixing
            part = Part(self._name, Stages(stages.ensembles[: len(mixing) // stages.width]), mixing)
        self._store.put(request.design, part)
        self._store.drop(Draft, request.draft)
        return m.Installed()

    def _average(self, request: m.Average) -> m.Means:
        part = self._stored(Part, request.design, "the design")
        if part.node != self._name:
            raise StateError(f"It holds the part of node {part.node!r} in design {request.design.hex()}.")
        table, selected = self._selected(request.selection)
        sizes = np.repeat(request.sizes, request.repeats)
        starts = np.cumsum(sizes) - sizes
        rows = selected.part(request.start, request.start + int(sizes.sum()))
        sums, unknown = np.zeros((len(sizes), part.mixing.shape[1])), 0
        width = max(table.frame.width, min(len(part.mixing), 512), part.mixing.shape[1], 16)
        for chunk in chunks(len(rows), _CELLS_AT_A_TIME // width):
            features, unseen = part.columns.apply(
                table, rows.part(chunk.start, chunk.stop).positions(), part.mixing
            )
            batches = slice(
                np.searchsorted(starts, chunk.start, "right") - 1, np.searchsorted(starts, chunk.stop)
            )
            sums[batches] += np.add.reduceat(features, np.maximum(starts[batches] - chunk.start, 0))
            unknown += unseen
        means, receipt = sums / sizes[:, None], m.Receipt(len(rows), table.ids.digest(rows))
        if request.quantiser is None:
            return m.Means(receipt, means, None, unknown)
        return m.Means(receipt, None, request.quantiser.encode(means), unknown)
