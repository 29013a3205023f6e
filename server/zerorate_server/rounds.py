"""A Flower `Strategy` that carries the library's rounds: it names nodes, keeps deadlines and counts bytes."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy

from zerorate.errors import InputError, NodeError, listing, suggestion
from zerorate.federation.messages import (
    DEFAULT_TABLE,
    Align,
    Hello,
    Introduction,
    ListRows,
    NameRows,
    Reply,
    Request,
    Select,
)
from zerorate.federation.nodes import ask
from zerorate_protocol.carrier import MESSAGE_TYPES, unwrap, wrap
from zerorate_protocol.codec import decode, encode
from zerorate_protocol.errors import ProtocolError
from zerorate_protocol.ledger import Ledger, Phase, phase_of

_OF_A_TABLE = ListRows | Align | NameRows | Select


class RoundStrategy(Strategy):
    """Implements `zerorate.federation.nodes.Nodes` on a `Grid`.

    `Strategy.start` runs a fixed number of identical rounds, and ours depend on the replies, so
    `exchange` drives the same hooks one round at a time: train for alignment and design, evaluate
    for inference.
    """

    def __init__(
        self,
        grid: Grid,
        names: tuple[str, ...],
        timeout: float,
        table: str = DEFAULT_TABLE,
        *,
        design_bytes: float | None = None,
    ) -> None:
        self.names = names
        self.ledger = Ledger()
        self.notes: list[str] = []
        self._grid = grid
        self._timeout = timeout
        self._table = table  # the library knows of one table; this is its name at the nodes
        self._design_bytes = design_bytes  # None outside the design phase
        self._addresses: dict[str, int] = {}
        self._phase: Phase = "alignment"
        self._requests: Mapping[str, Request] = {}
        self._replies: dict[str, Reply] = {}

    def summary(self) -> None:
        logging.getLogger("flwr").info("%s over the nodes %s", type(self).__name__, listing(self.names))

    def exchange(self, requests: Mapping[str, Request]) -> dict[str, Reply]:
        if not self._addresses:
            self._call_roll()
        self._requests = requests
        self._phase = phase_of(next(iter(requests.values())), designing=self._design_bytes is not None)
        configure, aggregate = (
            (self.configure_evaluate, self.aggregate_evaluate)
            if self._phase == "inference"
            else (self.configure_train, self.aggregate_train)
        )
        self.ledger.rounds += 1
        messages = configure(self.ledger.rounds, ArrayRecord(), ConfigRecord(), self._grid)
        self._require_within_budget()
        aggregate(self.ledger.rounds, self._grid.send_and_receive(messages, timeout=self._timeout))
        self._require_within_budget()
        return self._replies

    def _require_within_budget(self) -> None:
        """Designs from data plan their bytes. This stops any other, before it sends too much."""
        spent = self.ledger.total("design")
        if self._design_bytes is not None and spent > self._design_bytes:
            raise InputError(
                f"This design needs {spent:,} bytes or more, and --design-bytes is {self._design_bytes:,}."
            )

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> list[Message]:
        distinct = {id(request): request for request in self._requests.values()}
        encodings = {
            key: encode(replace(request, table=self._table) if isinstance(request, _OF_A_TABLE) else request)
            for key, request in distinct.items()
        }
        messages = []
        for name, request in self._requests.items():
            self.ledger.record(self._phase, name, "down", encodings[id(request)])
            messages.append(self._message(self._addresses[name], encodings[id(request)]))
        return messages

    def aggregate_train(self, server_round: int, replies: Iterable[Message]) -> tuple[None, None]:
        names = {address: name for name, address in self._addresses.items()}
        self._replies = {}
        for message in replies:
            name = names[message.metadata.src_node_id]
            encoded, self._replies[name] = self._opened(name, message)
            self.ledger.record(self._phase, name, "up", encoded)
        if silent := [name for name in self._requests if name not in self._replies]:
            raise NodeError(
                f"No answer came from node {listing(silent)} within {self._timeout:g} s, "
                f"in the {self._phase} phase; check that it is running, or raise --timeout."
            )
        return None, None

    configure_evaluate = configure_train

    def aggregate_evaluate(self, server_round: int, replies: Iterable[Message]) -> MetricRecord | None:
        return self.aggregate_train(server_round, replies)[1]

    def _message(self, address: int, encoded: bytes) -> Message:
        return self._grid.create_message(
            wrap(encoded), MESSAGE_TYPES[self._phase], address, str(self.ledger.rounds)
        )

    def _call_roll(self) -> None:
        """The grid knows each node by name, from its key or its process. The node must agree."""
        self._addresses = {node.name: node.node_id for node in self._grid.get_nodes()}
        for name in sorted(set(self.names) - self._addresses.keys()):
            raise InputError(f"The center has no node {name!r}; {suggestion(name, self._addresses)}")
        for name, reply in ask(self, dict.fromkeys(self.names, Hello()), Introduction).items():
            if reply.name != name:
                raise NodeError(f"Node {name!r} claims the name {reply.name!r:.80}, so it was refused.")

    def _opened(self, name: str, message: Message) -> tuple[bytes, Reply]:
        if message.has_error():
            raise NodeError(
                f"Node {name!r} failed: {message.error.reason:.400} (in the {self._phase} phase)."
            )
        return read_reply(name, lambda: unwrap(message.content))


def read_reply(name: str, read: Callable[[], bytes]) -> tuple[bytes, Reply]:
    """What a node sent, by any transport, as bytes and as a reply. Anything else is refused by name."""
    try:
        encoded = read()
        reply = decode(encoded)
    except ProtocolError as error:
        raise NodeError(f"Node {name!r} sent a reply that was refused: {error}.") from error
    if not isinstance(reply, Reply):
        raise NodeError(f"Node {name!r} sent a request in place of a reply.")
    return encoded, reply
