"""A node: it answers each request from its own tables and its store, and remembers nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Protocol, TypeVar

import numpy as np
from pydantic import Field

from zerorate.arrays import Integers, Matrix, chunks
from zerorate.errors import InputError
from zerorate.federation import messages as m
from zerorate.federation.folds import deal_rows, sample_design_rows
from zerorate.learners.ensemble import Ensemble, fit_ensemble
from zerorate.linalg import one_thread
from zerorate.models.bases import Basis
from zerorate.quantise import Quantiser
from zerorate.storage import fingerprint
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
    columns: Annotated[Ensemble | Basis, Field(discriminator="kind")]
    mixing: Matrix


class Node:
    def __init__(self, name: str, tables: Callable[[str], Table], store: Store) -> None:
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
            return self._propose(request) if isinstance(request, m.Propose) else self._average(request)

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

    def _propose(self, request: m.Propose) -> m.Columns:
        table, rows = self._selected(request.selection)
        labels = request.labels
        folds = deal_rows(labels, request.seed) if request.folds is None else request.folds
        sample = sample_design_rows(labels, folds, request.design_rows, request.stretch, request.seed)
        fit = fit_ensemble(table, rows.positions(), labels, folds, request.learner, request.seed)
        draft = fingerprint(fit.ensemble)
        self._store.put(draft, fit.ensemble)
        columns = fit.out_of_fold[sample]
        quantiser = Quantiser.fit(columns, request.bits)
        receipt = m.Receipt(len(rows), table.ids.digest(rows))
        return m.Columns(receipt, draft, quantiser, quantiser.encode(columns), fit.unusable, fit.leaks)

    def _install(self, request: m.Install) -> m.Installed:
        columns = request.basis or self._stored(Ensemble, request.draft, "the draft")
        self._store.put(request.design, Part(self._name, columns, request.mixing))
        self._store.drop(Ensemble, request.draft)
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
