"""What can be wrong with bytes that were received."""

from zerorate.errors import ZerorateError


class ProtocolError(ZerorateError):
    """The bytes are not a message of this protocol."""


class VersionError(ProtocolError):
    """The sender speaks another version of the protocol."""
