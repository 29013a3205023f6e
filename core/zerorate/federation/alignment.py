"""The alignment phase, at the center: which of its rows do all nodes hold?"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Mask
from zerorate.capacity import MOST_ROWS
from zerorate.errors import FaultKind, InputError, NodeFaultError
from zerorate.federation.messages import (
    DEFAULT_TABLE,
    Align,
    Aligned,
    Held,
    ListRows,
    NameRows,
    Receipt,
    RowList,
    Select,
    Selected,
)
from zerorate.federation.nodes import Nodes, ask, require
from zerorate.progress import announce
from zerorate.report import Report
from zerorate.tables.ids import Ids, canonical_order
from zerorate.tables.spans import Spans


@dataclass(frozen=True)
class Selection:
    """An ordered list of rows that every node has stored under `digest`."""

    ids: Ids
    rows: Spans
    digest: bytes

    def __len__(self) -> int:
        return len(self.rows)

    def receipt(self, start: int, stop: int) -> Receipt:
        """What a reply about these rows of the list must carry."""
        return Receipt(stop - start, self.ids.digest(self.rows.part(start, stop)))

    def ids_at(self, indices: Integers) -> pl.Series:
        return self.ids.at(self.rows.at(indices))


@dataclass(frozen=True)
class Alignment:
    ids: Ids
    named: bytes
    common: Spans
    counts: Mapping[str, int]  # rows in each node's table
    fewest_rows: int  # that every node's policy allows in a mean

    def report(self) -> Report:
        kept = len(self.common)
        return {
            "rows": kept,
            "dropped_at_center": self.ids.count - kept,
            "nodes": {name: {"kept": kept, "dropped": count - kept} for name, count in self.counts.items()},
        }

    def select(self, nodes: Nodes, rows: Spans) -> Selection:
        """Have every node store `rows`, so that later requests need name only a range of them."""
        selection = Selection(self.ids, rows, self.ids.digest(rows))
        replies = ask(nodes, dict.fromkeys(nodes.names, Select(DEFAULT_TABLE, self.named, rows)), Selected)
        for name, reply in replies.items():
            require(name, reply.receipt == Receipt(len(rows), selection.digest), "a receipt for other rows")
        return selection


def listed_ids(nodes: Nodes) -> Ids:
    """For a center with no list of rows: those of the first node whose policy lets it name them."""
    for name in nodes.names:
        try:
            reply = ask(nodes, {name: ListRows(DEFAULT_TABLE)}, RowList)[name]
            break
        except NodeFaultError as fault:
            if fault.kind != FaultKind.POLICY or name == nodes.names[-1]:
                raise
    text, numbers = reply.ids, reply.numbers
    require(name, 0 < reply.count <= MOST_ROWS, "a list of no rows, or of too many")
    if numbers is not None:
        rising = numbers.within(2**63) and len(numbers) == reply.count and numbers.gaps.min() >= 0
        require(name, rising, "a malformed list of rows")
        text = pl.Series("id", numbers.positions()).cast(pl.String)
    elif text is not None:
        ordered = canonical_order(text) is None and (text[1:] != text[:-1]).all()
        require(name, len(text) == reply.count and ordered, "a malformed list of rows")
    return Ids(reply.count, text)


def align(nodes: Nodes, ids: Ids) -> Alignment:
    """Compare digests, and name the IDs only to nodes whose digest differs. They answer with a mask."""
    announce(f"Aligning {ids.count:,} rows across {len(nodes.names)} nodes")
    named = ids.digest()
    replies = ask(nodes, dict.fromkeys(nodes.names, Align(DEFAULT_TABLE, named)), Aligned)
    counts = {name: reply.count for name, reply in replies.items()}
    fewest = max(reply.fewest_rows for reply in replies.values())
    differing = [name for name, reply in replies.items() if not reply.matches]
    if not differing:
        return Alignment(ids, named, Spans.first(ids.count), counts, fewest)
    if ids.text is None:
        raise InputError(
            f"Rows are matched by position, so node {differing[0]!r} must have {ids.count:,} rows and no IDs "
            f"in use, and it has {counts[differing[0]]:,} rows; use IDs or row_order = true for all files."
        )
    common = np.ones(ids.count, dtype=bool)
    for name, reply in ask(nodes, dict.fromkeys(differing, NameRows(DEFAULT_TABLE, ids.text)), Held).items():
        common &= _held(name, reply, ids)
        if not common.any():
            raise InputError(f"No ID is held by every node: node {name!r} has none that the others share.")
    return Alignment(ids, named, Spans.of(np.flatnonzero(common)), counts, fewest)


def _held(name: str, reply: Held, ids: Ids) -> Mask:
    require(name, reply.held.shape == (ids.count,), "a mask of the wrong length")
    if not reply.held.any():
        raise InputError(
            f"Node {name!r} shares no ID with the center: its IDs look like {reply.shape!r} and the center's "
            f"like {ids.shape()!r}, such as {ids.at(np.array([0]))[0]!r} (# is a digit, a is a letter)."
        )
    return reply.held.astype(bool)
