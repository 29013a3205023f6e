"""The inference phase, at the center: gather each node's mean for every batch."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from zerorate.arrays import Integers, Matrix, chunks, runs_of
from zerorate.codebook import Coder
from zerorate.federation.alignment import Selection
from zerorate.federation.features import Features
from zerorate.federation.messages import Average, Blocks, Means
from zerorate.federation.nodes import Nodes, ask, require
from zerorate.progress import announce

NUMBERS_IN_A_REPLY = 1 << 21
FLOAT_BITS = 64

_NUMBERS_IN_A_ROUND = 1 << 23
_LARGEST_MEAN = 1e250  # sums of many must not overflow


def bits_per_decision(dims: Mapping[str, int], quantisers: Mapping[str, Coder]) -> int:
    """The payload of one batch, over all nodes."""
    return sum(
        quantisers[name].width * quantisers[name].bits if name in quantisers else count * FLOAT_BITS
        for name, count in dims.items()
    )


class MeanStream:
    """The stacked means of consecutive batches of a selection, a bounded message at a time."""

    def __init__(
        self,
        nodes: Nodes,
        features: Features,
        quantisers: Mapping[str, Coder],
        selection: Selection,
        sizes: Integers,
    ) -> None:
        self._nodes = nodes
        self._features = features
        self._quantisers = quantisers
        self._selection = selection
        self._sizes = sizes
        self._unknown: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Matrix]:
        start, dims = 0, self._features.dims.values()
        for chunk in chunks(
            len(self._sizes), min(NUMBERS_IN_A_REPLY // max(dims), _NUMBERS_IN_A_ROUND // sum(dims))
        ):
            announce(f"Nodes are sending means {chunk.start + 1:,} to {chunk.stop:,} of {len(self._sizes):,}")
            yield self._gather(start, self._sizes[chunk])
            start += int(self._sizes[chunk].sum())

    def notes(self) -> list[str]:
        return [
            f"Node {name!r} met a category not seen in design in {count:,} cells, and treated it as unknown."
            for name, count in self._unknown.items()
            if count
        ]

    def _gather(self, start: int, sizes: Integers) -> Matrix:
        firsts, counts = runs_of(sizes)
        lengths, repeats = tuple(sizes[firsts].tolist()), tuple(counts.tolist())
        design, selection = bytes.fromhex(self._features.id), self._selection.digest
        requests = {
            name: Average(design, selection, start, lengths, repeats, self._quantisers.get(name))
            for name in self._features.mixing
        }
        receipt = self._selection.receipt(start, start + int(sizes.sum()))
        means = []
        for name, reply in ask(self._nodes, requests, Means).items():
            require(name, reply.receipt == receipt, "means of other rows")
            means.append(
                decoded(name, reply, self._quantisers.get(name), len(sizes), self._features.dims[name])
            )
            self._unknown[name] += reply.unknown
        return np.hstack(means)


def decoded(name: str, reply: Means | Blocks, quantiser: Coder | None, batches: int, dims: int) -> Matrix:
    sent = reply.values if quantiser is None else reply.codes
    shape = (batches, dims if quantiser is None else quantiser.width)
    require(name, sent is not None and sent.shape == shape, "means of the wrong shape")
    assert sent is not None
    if quantiser is None:
        require(name, (np.abs(sent) < _LARGEST_MEAN).all(), "means that are not finite")
        return sent
    require(name, sent.min() >= 0 and sent.max() < quantiser.levels, "codes outside its quantiser")
    return quantiser.decode(sent)
