"""Elliptic-curve keys in PEM. A node's one key signs its Flower requests and its TLS handshakes."""

from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from flwr.supercore.primitives.asymmetric import (
    bytes_to_private_key,
    bytes_to_public_key,
    private_key_to_bytes,
    public_key_to_bytes,
)

from zerorate.errors import InputError
from zerorate.storage import write_atomically
from zerorate.tables.files import require_file
from zerorate_protocol.site import PRIVATE_KEY, PUBLIC_KEY

_UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm)


def write_new_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    write_atomically(path, private_key_to_bytes(key))
    return key


def make_key_pair(folder: Path) -> None:
    """For an operator whose private key is to stay on their own machine."""
    if (folder / PRIVATE_KEY).exists():
        raise InputError(f"{folder / PRIVATE_KEY} exists, and a key is never replaced; use another folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    key = write_new_key(folder / PRIVATE_KEY)
    write_atomically(folder / PUBLIC_KEY, public_key_to_bytes(key.public_key()))


def read_private_key(path: Path) -> ec.EllipticCurvePrivateKey:
    require_file(path)
    try:
        key = bytes_to_private_key(path.read_bytes())
    except _UNREADABLE:
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise InputError(f"{path} is not a private key from zerorate keygen or zerorate provision.")
    return key


def read_public_key(path: Path) -> ec.EllipticCurvePublicKey:
    require_file(path)
    try:
        key = bytes_to_public_key(path.read_bytes())
    except _UNREADABLE:
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey) or not isinstance(
        key.curve, ec.SECP256R1 | ec.SECP384R1
    ):
        raise InputError(f"{path} is not a public key; give the {PUBLIC_KEY} that zerorate keygen wrote.")
    return key
