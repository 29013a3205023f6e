"""Our bytes inside a Flower message. A `ConfigRecord` adds the least around them."""

from flwr.app import ConfigRecord, MessageType, RecordDict

from zerorate_protocol.errors import ProtocolError
from zerorate_protocol.ledger import Phase

MESSAGE_TYPES: dict[Phase, str] = {
    "alignment": MessageType.QUERY,
    "design": MessageType.TRAIN,
    "inference": MessageType.EVALUATE,
}

_KEY = "z"


def wrap(encoded: bytes) -> RecordDict:
    return RecordDict({_KEY: ConfigRecord({_KEY: encoded})})


def unwrap(content: RecordDict) -> bytes:
    encoded = content.config_records.get(_KEY, ConfigRecord()).get(_KEY)
    if not isinstance(encoded, bytes):
        raise ProtocolError("a Flower message holds no zerorate message")
    return encoded
