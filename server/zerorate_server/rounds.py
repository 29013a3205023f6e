"""A Flower `Strategy` that carries the library's rounds: it names nodes, keeps deadlines and counts bytes."""

import logging
from collections.abc import Iterable, Mapping
from time import monotonic, sleep

from flwr.app import ArrayRecord, ConfigRecord, Message, MetricRecord
from flwr.serverapp import Grid
from flwr.serverapp.strategy import Strategy

from zerorate.errors import InputError, NodeError, listing
from zerorate.federation.messages import Hello, Introduction, Reply, Request
from zerorate.federation.nodes import expect
from zerorate_protocol.carrier import MESSAGE_TYPES, unwrap, wrap
from zerorate_protocol.codec import decode, encode
from zerorate_protocol.errors import ProtocolError
from zerorate_protocol.ledger import Ledger, Phase, phase_of

_SECONDS_BETWEEN_LOOKS = 0.2


class RoundStrategy(Strategy):
    """Implements `zerorate.federation.nodes.Nodes` on a `Grid`.

    `Strategy.start` runs a fixed number of identical rounds, and ours depend on the replies, so
    `exchange` drives the same hooks one round at a time: train for alignment and design, evaluate
    for inference.
    """

    def __init__(
        self, grid: Grid, names: tuple[str, ...], timeout: float, *, design_bytes: float | None = None
    ) -> None:
        self.names = names
        self.ledger = Ledger()
        self._grid = grid
        self._timeout = timeout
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
        self._requests, self._phase = requests, phase_of(next(iter(requests.values())))
        if self._design_bytes is not None and self._phase == "inference":  # the means of a pilot round
            self._phase = "design"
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
        spent = sum(size for (phase, _, _), size in self.ledger.entries.items() if phase == "design")
        if self._design_bytes is not None and spent > self._design_bytes:
            raise InputError(
                f"This design needs {spent:,} bytes or more, and --design-bytes is {self._design_bytes:,}."
            )

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> list[Message]:
        distinct = {id(request): request for request in self._requests.values()}
        encodings = {key: encode(request) for key, request in distinct.items()}
        messages = []
        for name, request in self._requests.items():
            self.ledger.record(self._phase, name, "down", encodings[id(request)])
            messages.append(self._message(self._addresses[name], encodings[id(request)]))
        return messages

    def aggregate_train(self, server_round: int, replies: Iterable[Message]) -> tuple[None, None]:
        names = {address: name for name, address in self._addresses.items()}
        self._replies = {}
        for message in replies:
            name = names.get(message.metadata.src_node_id)
            # The SuperLink itself answers for a node that has gone, so such a reply has no node's address.
            if name is not None:
                encoded, self._replies[name] = _opened(f"Node {name!r}", message)
                self.ledger.record(self._phase, name, "up", encoded)
        self._require_answers(self._requests, self._replies)
        return None, None

    configure_evaluate = configure_train

    def aggregate_evaluate(self, server_round: int, replies: Iterable[Message]) -> MetricRecord | None:
        return self.aggregate_train(server_round, replies)[1]

    def _message(self, address: int, encoded: bytes) -> Message:
        return self._grid.create_message(
            wrap(encoded), MESSAGE_TYPES[self._phase], address, str(self.ledger.rounds)
        )

    def _require_answers(self, asked: Iterable[str], answered: Mapping[str, object], cause: str = "") -> None:
        if silent := [name for name in asked if name not in answered]:
            raise NodeError(
                f"No answer came from node {listing(silent)} within {self._timeout:g} s, "
                f"in the {self._phase} phase{cause}; check that it is running, or raise --timeout."
            )

    def _call_roll(self) -> None:
        """Learn each node's name. Flower knows nodes by number only, and they may still be connecting."""
        deadline, greeted, hello, cause = monotonic() + self._timeout, set[int](), encode(Hello()), ""
        while not self._addresses.keys() >= set(self.names) and (left := deadline - monotonic()) > 0:
            new = set(self._grid.get_node_ids()) - greeted
            if not new:
                if cause:
                    break
                sleep(_SECONDS_BETWEEN_LOOKS)
                continue
            greeted |= new
            self.ledger.rounds += 1
            for message in self._grid.send_and_receive(
                [self._message(address, hello) for address in new], timeout=left
            ):
                try:
                    encoded, reply = _opened("a node", message)
                    name = expect("unnamed", reply, Introduction).name
                except NodeError as error:
                    cause = f" ({str(error).rstrip('.')})"
                    continue
                if name in self._addresses:
                    raise NodeError(f"Two nodes claim the name {name!r}; stop one, or rename it.")
                self._addresses[name] = message.metadata.src_node_id
                self.ledger.record("alignment", name, "down", hello)
                self.ledger.record("alignment", name, "up", encoded)
        self._require_answers(self.names, self._addresses, cause)


def _opened(sender: str, message: Message) -> tuple[bytes, Reply]:
    if message.has_error():
        raise NodeError(f"{sender} failed: {message.error.reason}.")
    try:
        encoded = unwrap(message.content)
        reply = decode(encoded)
    except ProtocolError as error:
        raise NodeError(f"{sender} sent a reply that was refused: {error}.") from error
    if not isinstance(reply, Reply):
        raise NodeError(f"{sender} sent a request in place of a reply.")
    return encoded, reply
