"""The Flower `ClientApp`: an adapter from Flower messages to `zerorate.federation.node.Node`."""

import logging
from functools import lru_cache, partial
from pathlib import Path

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from zerorate.errors import InputError, suggestion
from zerorate.federation.messages import Request
from zerorate.federation.node import Node
from zerorate.learners.registry import register_from_files
from zerorate.studies.schema import Source
from zerorate.tables.files import require_file
from zerorate.tables.table import Table, read_table
from zerorate_client.config import CONFIG_KEY, NodeConfig
from zerorate_client.faults import describe, log_fault
from zerorate_client.store import FolderStore
from zerorate_protocol.carrier import unwrap, wrap
from zerorate_protocol.codec import decode, encode
from zerorate_protocol.errors import ProtocolError

LOGGER = logging.getLogger("zerorate.node")

app = ClientApp()


@app.query()
@app.train()
@app.evaluate()
def answer(message: Message, context: Context) -> Message:
    """Flower would send the text of an exception to the center, so none may escape from here."""
    config = NodeConfig.model_validate_json(Path(str(context.node_config[CONFIG_KEY])).read_bytes())
    try:
        request = decode(unwrap(message.content))
        if not isinstance(request, Request):
            raise ProtocolError(f"{type(request).__name__} is not a request")
        register_from_files(config.learners, config.folder)
        reply = encode(Node(config.name, partial(_table, config), FolderStore(config)).answer(request))
    except Exception as error:
        fault = log_fault(config.scratch, error)
        LOGGER.error("Fault %s: %s", fault.reference, describe(error))
        reply = encode(fault)
    return Message(wrap(reply), reply_to=message)


def _table(config: NodeConfig, name: str) -> Table:
    if name not in config.tables:
        raise InputError(f"It offers no table {name!r}; {suggestion(name, config.tables)}")
    source = config.tables[name]
    require_file(source.data)
    status = source.data.stat()
    return _read_once(source, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=1)
def _read_once(source: Source, version: tuple[int, int]) -> Table:
    """A process that answers many messages reads its file again only when it has changed."""
    return read_table(source)
