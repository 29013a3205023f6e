"""A node's process in a simulation: it feeds Flower messages to the `ClientApp`."""

import logging
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from flwr.app import Context, RecordDict

from zerorate_client.answers import LOGGER
from zerorate_client.app import app
from zerorate_client.config import CONFIG_KEY
from zerorate_protocol.carrier import from_bytes, to_bytes

RUN_ID = 1


def serve(connection: Connection, node_id: int, config: Path) -> None:
    LOGGER.addHandler(logging.NullHandler())  # the simulation shows a fault once, from the node's log
    context = Context(RUN_ID, node_id, {CONFIG_KEY: str(config)}, RecordDict(), {})
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(to_bytes(app(from_bytes(connection.recv_bytes()), context)))
