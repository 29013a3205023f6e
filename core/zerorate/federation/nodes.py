"""The one interface through which the center's algorithms reach the nodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

from zerorate.errors import NodeError, NodeFaultError
from zerorate.federation.messages import Fault, Reply, Request

Expected = TypeVar("Expected", bound=Reply)


class Nodes(Protocol):
    """Named nodes, wherever they run."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def exchange(self, requests: Mapping[str, Request]) -> Mapping[str, Reply]:
        """Send one request to each named node, and return a reply from each or raise `NodeError`."""
        ...


@dataclass(frozen=True)
class Among:
    """Some of the nodes."""

    nodes: Nodes
    names: tuple[str, ...]

    def exchange(self, requests: Mapping[str, Request]) -> Mapping[str, Reply]:
        return self.nodes.exchange(requests)


def ask(nodes: Nodes, requests: Mapping[str, Request], expected: type[Expected]) -> dict[str, Expected]:
    """One round. The replies come back in the order of the requests."""
    replies = nodes.exchange(requests) if requests else {}
    return {name: expect(name, replies[name], expected) for name in requests}


def expect(node: str, reply: Reply, expected: type[Expected]) -> Expected:
    if isinstance(reply, Fault):
        raise NodeFaultError(node, reply.kind, reply.reference)
    if not isinstance(reply, expected):
        raise NodeError(
            f"Node {node!r} answered with {type(reply).__name__} in place of {expected.__name__}."
        )
    return reply


def require(node: str, condition: object, fault: str) -> None:
    if not condition:
        raise NodeError(f"Node {node!r} sent {fault}, so its reply was refused.")
