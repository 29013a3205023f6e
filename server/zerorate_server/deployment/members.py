"""The center's record of its address, and of the one key that each node's name is bound to."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from zerorate.errors import InputError
from zerorate.storage import write_atomically
from zerorate_protocol.site import Address

MEMBERS = "center.json"
CERTIFICATE = "center.crt"
PRIVATE_KEY = "center.key"


class Members(BaseModel):
    format: Literal[1] = 1
    address: Address
    nodes: dict[str, str] = {}  # public keys in PEM, by name
    revoked: dict[str, str] = {}  # names, by public key

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / MEMBERS).is_file():
            inner = f"; give {folder / 'center'}" if (folder / "center" / MEMBERS).is_file() else ""
            raise InputError(f"{folder} is not a center's folder, which zerorate provision writes{inner}.")
        try:
            return cls.model_validate_json((folder / MEMBERS).read_bytes())
        except ValidationError:
            raise InputError(f"{folder / MEMBERS} is damaged or of a later zerorate.") from None

    def save(self, folder: Path) -> None:
        write_atomically(folder / MEMBERS, self.model_dump_json(indent=1).encode())
