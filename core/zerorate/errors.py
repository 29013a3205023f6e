"""The failures that users are shown as one sentence."""

import difflib
from collections.abc import Iterable
from enum import StrEnum

_MOST_NAMES_SHOWN = 8


class ZerorateError(Exception):
    """A failure whose message says all that the user needs."""


class InputError(ZerorateError, ValueError):
    """A file, a study or a setting is wrong."""


class NodeError(ZerorateError):
    """A node failed, stayed silent or sent a reply that cannot be used."""


class FaultKind(StrEnum):
    """All that the center is told of a node's fault, besides a reference to its log."""

    VERSION = "other protocol version"
    MALFORMED = "malformed request"
    STATE = "unknown design or rows"
    TABLE = "unknown table"
    DATA = "unusable data"
    FILE = "file not accessible"
    POLICY = "policy"  # followed by the limit, as "policy: fewest_rows = 16"
    INTERNAL = "internal error"


class NodeFaultError(NodeError):
    """A node reported a fault, and kept the details in its own log under `reference`."""

    def __init__(self, node: str, kind: str, reference: str) -> None:
        super().__init__(
            f"Node {node!r} reported a fault ({kind:.80}); see entry {reference:.16} in its log."
        )
        self.node = node
        self.kind, _, self.limit = kind[:80].partition(": ")
        self.reference = reference[:16]


def listing(names: Iterable[object]) -> str:
    """Quote names for a message, and cut a long list short."""
    quoted = [repr(name) for name in names]
    shown = ", ".join(quoted[:_MOST_NAMES_SHOWN])
    hidden = len(quoted) - _MOST_NAMES_SHOWN
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def suggestion(typed: str, known: Iterable[str]) -> str:
    """End a message about an unknown name with the nearest known one, or with all of them."""
    choices = list(known)
    nearest = difflib.get_close_matches(typed, choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"the choices are {listing(choices)}."
