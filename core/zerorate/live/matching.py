"""Matching the nodes' blocks at the center. One that is not the same rows at every node is never decided."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from zerorate.arrays import DIGEST_BYTES, Vector
from zerorate.codebook import Coder
from zerorate.errors import listing
from zerorate.federation.means import decoded
from zerorate.federation.messages import Blocks
from zerorate.federation.nodes import require
from zerorate.live.feed import REPEATED

_BLOCKS_REMEMBERED = 4096


class _Held(NamedTuple):
    block: int
    rows: int
    digest: bytes
    mean: Vector


@dataclass(frozen=True, slots=True)
class Matched:
    index: int
    rows: int
    means: Vector | None  # of all nodes, side by side; or else
    problem: str = ""


class Matcher:
    def __init__(
        self, dims: Mapping[str, int], quantisers: Mapping[str, Coder], start: int, *, gaps: bool
    ) -> None:
        """`gaps`: whether a node may pass over a block, as it does a window with no rows."""
        self._dims, self._quantisers, self._gaps = dims, quantisers, gaps
        self.held: dict[str, deque[_Held]] = {name: deque() for name in dims}
        self.wanted = dict.fromkeys(dims, start)  # where each node resumes
        self._recent: dict[bytes, int] = {}

    def add(self, name: str, reply: Blocks) -> None:
        count, indices = len(reply.steps), list(accumulate(reply.steps))
        whole = 0 < count == len(reply.counts) == len(reply.digests) / DIGEST_BYTES and all(reply.counts)
        require(name, whole, "malformed blocks")
        ahead = np.diff([self.wanted[name] - 1, *indices])
        require(name, (ahead > 0).all(), "a block that it had already sent")
        require(name, self._gaps or (ahead == 1).all(), "a block out of turn")
        means = decoded(name, reply, self._quantisers.get(name), count, self._dims[name])
        digests = [
            reply.digests[start : start + DIGEST_BYTES]
            for start in range(0, len(reply.digests), DIGEST_BYTES)
        ]
        self.held[name].extend(map(_Held, indices, reply.counts, digests, means))
        self.wanted[name] = indices[-1] + 1

    def ready(self) -> Iterator[Matched]:
        """Each block on which every node has spoken, by sending it or a later one."""
        while all(self.held.values()):
            index = min(own[0].block for own in self.held.values())
            blocks = {name: own.popleft() for name, own in self.held.items() if own[0].block == index}
            rows = max(block.rows for block in blocks.values())
            if problem := self._problem(index, blocks):
                yield Matched(index, rows, None, problem)
            else:
                yield Matched(index, rows, np.concatenate([block.mean for block in blocks.values()]))

    def _problem(self, index: int, blocks: Mapping[str, _Held]) -> str:
        if len(blocks) < len(self.held):
            return f"node {listing(name for name in self.held if name not in blocks)} sent no rows for it"
        receipts = {name: (block.rows, block.digest) for name, block in blocks.items()}
        if len(distinct := set(receipts.values())) > 1 or (digest := distinct.pop()[1]) == REPEATED:
            if twice := [name for name, block in blocks.items() if block.digest == REPEATED]:
                return f"node {listing(twice)} has an ID twice in it"
            usual = Counter(receipts.values()).most_common(1)[0][0]
            odd, rest = (
                [name for name, own in receipts.items() if (own == usual) == same] for same in (False, True)
            )
            return f"node {listing(odd)} has other rows in it than {listing(rest)}"
        if (earlier := self._recent.setdefault(digest, index)) != index:
            return f"it repeats the rows of block {earlier}"
        if len(self._recent) > 2 * _BLOCKS_REMEMBERED:
            self._recent = dict(list(self._recent.items())[_BLOCKS_REMEMBERED:])
        return ""
