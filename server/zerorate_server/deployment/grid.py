"""A Flower `Grid` over a running center, for a `ServerApp` in the command's own process."""

import math
import time
from collections.abc import Iterable

from flwr.app import Message

from zerorate.errors import ZerorateError, listing
from zerorate.progress import announce
from zerorate_protocol.carrier import from_bytes, to_bytes
from zerorate_server.deployment.console import Call, Console, View
from zerorate_server.grid import NamedGrid

SECONDS_AWAY = 30  # for which a node is waited for, to start or to come back


class CenterGrid(NamedGrid):
    def __init__(self, console: Console, timeout: float) -> None:
        self._console = console
        self.view = console.call(Call(kind="begin", seconds=1))
        if self.view.busy:
            announce("Waiting for the center to finish another run")
            deadline = time.monotonic() + timeout
            while not self.view.run_id and time.monotonic() < deadline:
                self.view = console.call(Call(kind="begin", seconds=1))
        if not self.view.run_id:
            raise ZerorateError(f"The center was busy with another run for {timeout:g} s; try again later.")
        super().__init__(self.view.run_id, {node.name: node.address for node in self.view.nodes})
        self._wire_bytes = self.view.wire_bytes

    def wire_bytes(self) -> int | None:
        """Since the run began."""
        now = self._console.call(Call(kind="look")).wire_bytes
        return None if now is None or self._wire_bytes is None else now - self._wire_bytes

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        return self._console.call(Call(kind="push", messages=list(map(to_bytes, messages)))).keys

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        """The replies to all that has been pushed, which is never more than one round."""
        return list(map(from_bytes, self._pull(0, SECONDS_AWAY).messages))

    def _pull(self, seconds: float, grace: float) -> View:
        self.view = self._console.call(Call(kind="pull", seconds=seconds, grace=grace))
        return self.view

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> list[Message]:
        """Wait for every reply, for the deadline, or for the first node to fail."""
        messages, replies, away = list(messages), list[Message](), list[str]()
        waited, timeout = {message.metadata.dst_node_id for message in messages}, timeout or math.inf
        deadline = time.monotonic() + timeout
        self.push_messages(messages)
        while (
            waited and (left := deadline - time.monotonic()) > 0 and not any(r.has_error() for r in replies)
        ):
            view = self._pull(min(left, 0.5), min(SECONDS_AWAY, 0.9 * timeout))
            replies += map(from_bytes, view.messages)
            waited -= {reply.metadata.src_node_id for reply in replies}
            absent = [node.name for node in view.nodes if node.address in waited and not node.connected]
            if set(absent) - set(away):
                announce(f"Waiting for node {listing(absent)} to connect")
            away = absent
        return replies
