"""Our bytes inside a Flower message. A `ConfigRecord` adds the least around them."""

from flwr.app import ConfigRecord, Message, MessageType, RecordDict
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto.message_pb2 import Message as ProtoMessage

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


def to_bytes(message: Message) -> bytes:
    return message_to_proto(message).SerializeToString()


def from_bytes(content: bytes) -> Message:
    return message_from_proto(ProtoMessage.FromString(content))
