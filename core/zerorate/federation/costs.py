"""Upper bounds on encoded sizes, by which the center and the nodes keep to a budget of bytes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from zerorate.compress import compress

_FRAME = 5  # a field's tag and length
_ARRAY = 16  # an array's shape, offset and bits


def size_bound(part: Any) -> int:
    """At least the size of a message in the protocol."""
    if part is None:
        return 0
    if isinstance(part, np.ndarray):
        return _FRAME + _ARRAY + (part.nbytes if part.dtype.kind == "f" else len(compress(part)[2]))
    if isinstance(part, bytes | str):
        return 3 + len(part.encode() if isinstance(part, str) else part)
    if is_dataclass(part):
        return 2 * _FRAME + sum(size_bound(getattr(part, field.name)) for field in fields(part))
    return sum(map(size_bound, part)) if isinstance(part, tuple) else 2 + int(part).bit_length() // 7


@dataclass
class Allowance:
    """The design bytes that are left."""

    left: float

    @classmethod
    def of(cls, limit: int | None) -> "Allowance":
        return cls(math.inf if limit is None else limit)

    def cost(self, messages: Iterable[object]) -> int:
        """With no limit, nothing needs to be counted."""
        return sum(map(size_bound, messages)) if self.left < math.inf else 0

    def spend(self, messages: Iterable[object]) -> None:
        self.left -= self.cost(messages)
