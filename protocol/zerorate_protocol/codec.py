"""The library's messages to protobuf bytes and back. A dataclass and its protobuf twin share their names."""

import zlib
from collections.abc import Callable
from typing import Any, get_args

from google.protobuf.message import DecodeError, Message

from zerorate.capacity import MOST_MESSAGE_BYTES, require_within
from zerorate.codebook import Coder
from zerorate.federation.messages import LiveRequest, Receipt, Reply, Request
from zerorate.models.bases import Basis
from zerorate.tables.spans import Spans
from zerorate_protocol import VERSION, packing
from zerorate_protocol import zerorate_pb2 as wire
from zerorate_protocol.errors import ProtocolError, VersionError

TWINS: dict[str, type] = {
    kind.__name__: kind for kind in (*get_args(Request | LiveRequest | Reply | Basis | Coder), Receipt, Spans)
}

_ARRAYS: dict[str, tuple[Callable[[Any], Message], Callable[[Any], Any]]] = {
    "Integers": (packing.pack_integers, packing.unpack_integers),
    "Floats": (packing.pack_floats, packing.unpack_floats),
    "Texts": (packing.pack_texts, packing.unpack_texts),
}
_OPTIONAL = {
    "Follow.quantiser",
    "Blocks.values",
    "Blocks.codes",
    "RowList.ids",
    "RowList.numbers",
    "Propose.quantiser",
    "Columns.quantiser",
    "Columns.codes",
    "Install.mixing",
    "Propose.folds",
    "Install.basis",
    "Average.quantiser",
    "Means.values",
    "Means.codes",
}


def encode(message: Request | LiveRequest | Reply) -> bytes:
    envelope = wire.Envelope(version=VERSION)
    _fill(envelope, message)
    require_within(envelope.ByteSize(), MOST_MESSAGE_BYTES, "A message has {} bytes", "use fewer rows")
    return envelope.SerializeToString()


def decode(content: bytes) -> Request | LiveRequest | Reply:
    if len(content) > MOST_MESSAGE_BYTES:
        raise ProtocolError(f"a message has {len(content):,} bytes, and the limit is {MOST_MESSAGE_BYTES:,}")
    try:
        envelope = wire.Envelope.FromString(content)
        if envelope.version != VERSION:
            raise VersionError(
                f"a message has protocol version {envelope.version}, and this side has {VERSION}"
            )
        return _read(envelope)
    except (DecodeError, ValueError, zlib.error) as error:
        raise ProtocolError("a message is malformed") from error


def _fill(target: Message, value: Any) -> None:
    descriptor: Any = target.DESCRIPTOR
    target.SetInParent()
    if descriptor.name in _ARRAYS:
        target.CopyFrom(_ARRAYS[descriptor.name][0](value))
    elif "body" in descriptor.oneofs_by_name:
        choices = {field.message_type.name: field.name for field in descriptor.oneofs_by_name["body"].fields}
        _fill(getattr(target, choices[type(value).__name__]), value)
    else:
        for field in descriptor.fields:
            part = getattr(value, field.name)
            if field.is_repeated:
                getattr(target, field.name).extend(part)
            elif field.message_type is None:
                setattr(target, field.name, part)
            elif part is not None:
                _fill(getattr(target, field.name), part)


def _read(source: Message) -> Any:
    descriptor: Any = source.DESCRIPTOR
    if descriptor.name in _ARRAYS:
        return _ARRAYS[descriptor.name][1](source)
    if "body" in descriptor.oneofs_by_name:
        chosen = source.WhichOneof("body")
        if chosen is None:
            raise ProtocolError("a message has no body")
        return _read(getattr(source, chosen))
    return TWINS[descriptor.name](**{field.name: _read_field(source, field) for field in descriptor.fields})


def _read_field(source: Message, field: Any) -> Any:
    part = getattr(source, field.name)
    if field.is_repeated:
        return tuple(part)
    if field.message_type is None:
        return part
    if source.HasField(field.name):
        return _read(part)
    if f"{source.DESCRIPTOR.name}.{field.name}" not in _OPTIONAL:
        raise ProtocolError(f"a {source.DESCRIPTOR.name} message lacks its {field.name}")
    return None
