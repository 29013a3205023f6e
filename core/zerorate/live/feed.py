"""A node's end of one live stream. It sends no further ahead than the center has allowed."""

from collections.abc import Callable

import numpy as np

from zerorate.arrays import DIGEST_BYTES, digest
from zerorate.federation import messages as m
from zerorate.federation.node import Node, RequestError
from zerorate.live.cutting import Cutter, follower_of
from zerorate.studies.schema import Source
from zerorate.tables.ids import SEPARATOR
from zerorate.tables.spans import Spans
from zerorate.tables.table import Table, as_it_comes

REPEATED = bytes(DIGEST_BYTES)  # in place of the digest of a block that has an ID twice

_HEADS = (1, 2, 4, 8, 16)


class Feed:
    """`node` is called for each reply, so that a change of policy applies at once."""

    def __init__(
        self,
        node: Callable[[], Node],
        source: Callable[[str], Source],
        shown: Callable[[Table], Table] = lambda t: t,
    ) -> None:
        self._node, self._source, self._shown = node, source, shown
        self._following: tuple[m.Follow, Cutter] | None = None
        self._allowed = 0

    def accept(self, request: object) -> m.Surveyed | None:
        match request:
            case m.Survey():
                return self._survey(request)
            case m.Follow() if (request.rows > 0) != (request.window > 0):
                node = self._node()
                node.admitted(request.design)
                self._following = request, Cutter(self._source(request.table), request, node.fewest_rows)
            case m.Allow():
                self._allowed += request.blocks
            case _:
                raise RequestError(
                    f"The center sent a {type(request).__name__} that a live stream does not take."
                )
        return None

    def next_blocks(self) -> m.Blocks | None:
        if self._following is None or not self._allowed:
            return None
        request, cutter = self._following
        if (cut := cutter.take(self._allowed)) is None:
            return None
        table, ids, start, digests = self._shown(cut.table), cut.table.ids.all().to_list(), 0, []
        node = self._node()
        if request.window and not node.admitted(request.design).extent[1]:
            table = table.without("time")  # a model takes its variables by position
        means = node.means(
            request.design, request.table, table, Spans.first(len(ids)), cut.sizes, request.quantiser
        )
        for size in cut.sizes.tolist():
            digests.append(_digest_of(ids[start : start + size]))
            start += size
        self._allowed -= len(digests)
        steps, counts = np.diff(cut.indices, prepend=0).tolist(), cut.sizes.tolist()
        return m.Blocks(
            tuple(steps), tuple(counts), b"".join(digests), means.values, means.codes, means.unknown, cut.late
        )

    def _survey(self, request: m.Survey) -> m.Surveyed:
        source, ids = self._source(request.table), list[str]()
        follower = follower_of(source)
        while (request.whole or len(ids) < _HEADS[-1]) and (sheet := follower.read()) is not None:
            ids += (
                as_it_comes(source, sheet, len(ids) + np.arange(sheet.frame.height), "").ids.all().to_list()
            )
        if request.whole:
            return m.Surveyed(len(ids), _digest_of(ids))
        heads = [digest(SEPARATOR.join(ids[:count]).encode()) for count in _HEADS if count <= len(ids)]
        return m.Surveyed(min(len(ids), _HEADS[-1]), b"".join(heads))


def _digest_of(ids: list[str]) -> bytes:
    """A mean does not depend on the order of its rows."""
    distinct = sorted(set(ids))
    return digest(SEPARATOR.join(distinct).encode()) if len(distinct) == len(ids) else REPEATED
