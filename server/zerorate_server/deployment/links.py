"""A monitor's links: one to each node through the center, made again whenever it breaks."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from zerorate.errors import ZerorateError
from zerorate.federation.messages import LiveRequest, Reply
from zerorate.live.feed import Feed
from zerorate_protocol.codec import encode
from zerorate_server.deployment.console import Call, Console, NodeView
from zerorate_server.rounds import read_reply

_SECONDS_BETWEEN_TRIES = 0.1
_SECONDS_BETWEEN_READINGS = 0.05


class Links:
    def __init__(
        self, center: Path, nodes: list[NodeView], names: Iterable[str], own: dict[str, Feed]
    ) -> None:
        """`own` has the feed of a modality that the center holds itself."""
        self._center, self._own = center, own
        self.away = [name for name in names if name not in own]
        self.nodes = nodes
        self._console: Console | None = None
        self._connections: dict[str, Connection] = {}
        self._own_replies: list[tuple[str, Reply]] = []
        self._arrived = list(own)
        self._tried = self._read = 0.0
        self._wire_bytes: int | None = None
        self._reading: int | None = None

    @property
    def center_away(self) -> bool:
        return self._console is None

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()
        if self._console is not None:
            self._console.close()

    def arrivals(self) -> list[str]:
        """The nodes that have a new stream, which knows nothing of any earlier one."""
        if self.away and time.monotonic() - self._tried > _SECONDS_BETWEEN_TRIES:
            self.wire_bytes(fresh=True)
            for name in list(self.away) if self._console else ():
                self._attach(name)
            self._tried = time.monotonic()
        arrived, self._arrived = self._arrived, []
        return arrived

    def _attach(self, name: str) -> None:
        with suppress(ZerorateError):
            console = Console(self._center, 0)
            view = console.call(Call(kind="attach", node=name))
            if view.attached:
                self._connections[name] = console.connection
                self.away.remove(name)
                self._arrived.append(name)
            else:
                self.nodes = view.nodes
                console.close()

    def send(self, name: str, request: LiveRequest) -> None:
        if name in self._own and (reply := self._own[name].accept(request)):
            self._own_replies.append((name, reply))
        if name in self._connections:
            with suppress(OSError):  # the next read finds it broken
                self._connections[name].send_bytes(encode(request))

    def receive(self) -> Iterator[tuple[str, Reply]]:
        """What has come, after a short wait if nothing has."""
        self._own_replies += [
            (name, blocks) for name, feed in self._own.items() if (blocks := feed.next_blocks())
        ]
        own, self._own_replies = self._own_replies, []
        yield from own
        ready = wait(
            list(self._connections.values()), 0 if own else 0.005 if self._own else _SECONDS_BETWEEN_TRIES
        )
        for name in [name for name, connection in self._connections.items() if connection in ready]:
            try:
                reply = read_reply(name, self._connections[name].recv_bytes)[1]
            except (EOFError, OSError):
                self._connections.pop(name).close()
                self.away.append(name)
            else:
                yield name, reply

    def wire_bytes(self, *, fresh: bool = False) -> int | None:
        """What has crossed the live port since the first reading, over all lives of the center."""
        if fresh or self._wire_bytes == 0 or time.monotonic() - self._read > _SECONDS_BETWEEN_READINGS:
            try:
                self._console = self._console or Console(self._center, 0)
                reading = self._console.call(Call(kind="meter")).wire_bytes
            except ZerorateError:
                self._console, self._reading = None, self._reading and 0
            else:
                if reading is not None:
                    earlier = reading if self._reading is None else self._reading
                    self._wire_bytes, self._reading = (
                        (self._wire_bytes or 0) + max(reading - earlier, 0),
                        reading,
                    )
            self._read = time.monotonic()
        return self._wire_bytes
