"""Array types. Their annotations tell `zerorate.storage` to keep arrays out of a manifest."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

DIGEST_BYTES = 8


def _set_aside(array: NDArray[Any], info: SerializationInfo) -> str:
    arrays: dict[str, NDArray[Any]] = info.context  # type: ignore[assignment]
    key = str(len(arrays))
    arrays[key] = np.ascontiguousarray(array)
    return key


def _fetch(key: str, info: ValidationInfo) -> NDArray[Any]:
    arrays: dict[str, NDArray[Any]] = info.context  # type: ignore[assignment]
    return arrays[key]


Array = Annotated[NDArray[Any], PlainValidator(_fetch), PlainSerializer(_set_aside)]
Vector = Array
Matrix = Array
Integers = Array
Mask = Array


def digest(*parts: NDArray[Any] | bytes) -> bytes:
    """A short fingerprint. It guards against mistakes, not against an adversary."""
    return digest_of(parts)


def digest_of(parts: Iterable[NDArray[Any] | bytes]) -> bytes:
    state = hashlib.sha256()
    for part in parts:
        state.update(part if isinstance(part, bytes) else part.tobytes())
    return state.digest()[:DIGEST_BYTES]


def blocks_of(widths: Mapping[str, int]) -> dict[str, slice]:
    """Where each node's columns lie when they are stacked side by side."""
    stops = np.cumsum(list(widths.values())).tolist()
    return {name: slice(stop - widths[name], stop) for name, stop in zip(widths, stops, strict=True)}


def chunks(count: int, size: int) -> Iterator[slice]:
    """Cover `range(count)` with slices of at most `size`."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def runs_of(*keys: NDArray[Any]) -> tuple[Integers, Integers]:
    """The starts and lengths of the stretches over which every key keeps its value."""
    count = len(keys[0])
    changed = np.arange(count) == 0
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    starts = np.flatnonzero(changed)
    return starts, np.diff(starts, append=count)


def shuffle_keys(count: int, seed: int) -> Integers:
    """Pseudo-random keys (SplitMix64) to sort by.

    The center and the nodes derive folds and samples from one seed, so the stream must not depend on
    the NumPy version, as those of `numpy.random.Generator` may.
    """
    offset = np.uint64(int.from_bytes(digest(str(seed).encode()), "little"))
    keys = (np.arange(1, count + 1, dtype=np.uint64) + offset) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
