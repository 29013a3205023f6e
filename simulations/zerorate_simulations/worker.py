"""A node's process in a simulation: it feeds Flower messages to the `ClientApp`."""

import logging
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from flwr.app import Context, Message, RecordDict
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto.message_pb2 import Message as ProtoMessage

from zerorate_client.app import LOGGER, app
from zerorate_client.config import CONFIG_KEY

RUN_ID = 1


def to_bytes(message: Message) -> bytes:
    return message_to_proto(message).SerializeToString()


def from_bytes(content: bytes) -> Message:
    return message_from_proto(ProtoMessage.FromString(content))


def serve(connection: Connection, node_id: int, config: Path) -> None:
    LOGGER.addHandler(logging.NullHandler())  # the simulation shows a fault once, from the node's log
    context = Context(RUN_ID, node_id, {CONFIG_KEY: str(config)}, RecordDict(), {})
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(to_bytes(app(from_bytes(connection.recv_bytes()), context)))
