"""A Flower `Grid` over local processes, one for each node."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

from flwr.app import Error, Message
from flwr.common.constant import SUPERLINK_NODE_ID, ErrorCode

from zerorate_protocol.carrier import from_bytes, to_bytes
from zerorate_server.grid import NamedGrid
from zerorate_simulations.processes import Child
from zerorate_simulations.worker import RUN_ID, serve


class LocalGrid(NamedGrid):
    """With `restart`, every message reaches a new process, as it may between machines."""

    def __init__(self, configs: Mapping[str, Path], *, restart: bool = False) -> None:
        super().__init__(
            RUN_ID, {name: address for address, name in enumerate(configs, SUPERLINK_NODE_ID + 1)}
        )
        self._configs = {self.addresses[name]: path for name, path in configs.items()}
        self._restart = restart
        self._children: dict[int, Child] = {}
        # A node that hangs may stop reading, so each has a thread to wait in.
        self._couriers = {address: ThreadPoolExecutor(1) for address in self._configs}
        self._pending: dict[str, Future[Message]] = {}

    def close(self) -> None:
        for child in self._children.values():
            child.end()
        for courier in self._couriers.values():
            courier.shutdown(cancel_futures=True)

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        ids = []
        for message in messages:
            address = message.metadata.dst_node_id
            if self._restart and address in self._children:
                self._children.pop(address).end()
            if address not in self._children:
                self._children[address] = Child(serve, address, self._configs[address])
            ids.append(message.metadata.message_id)
            self._pending[ids[-1]] = self._couriers[address].submit(
                _deliver, self._children[address], message
            )
        return ids

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        return [self._pending.pop(key).result() for key in message_ids if self._pending[key].done()]

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> list[Message]:
        """Wait for every reply, for the deadline, or for the first node to die."""
        ids = self.push_messages(messages)
        with suppress(TimeoutError):
            for reply in as_completed([self._pending[key] for key in ids], timeout):
                if reply.result().has_error():
                    break
        return self.pull_messages(ids)


def _deliver(child: Child, message: Message) -> Message:
    try:
        child.connection.send_bytes(to_bytes(message))
        return from_bytes(child.connection.recv_bytes())
    except (EOFError, OSError):
        return Message(Error(ErrorCode.CLIENT_APP_CRASHED, child.how_it_ended()), reply_to=message)
