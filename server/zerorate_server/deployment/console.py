"""How a command reaches its running center: a socket in the center's folder, for its owner alone."""

import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from zerorate.errors import InputError, ZerorateError
from zerorate.progress import announce
from zerorate_protocol.fleet import Profile

SOCKET = "console.sock"

_SECONDS_FOR_AN_ANSWER = 30


class _Frame(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Call(_Frame):
    """`begin` starts a run, which lasts as long as the connection.

    After `attach`, if it succeeds, the connection carries the envelopes of one node's live stream.
    """

    kind: Literal["look", "begin", "push", "pull", "attach", "meter"]
    node: str = ""
    messages: list[bytes] = []
    seconds: float = 0  # to wait for a reply
    grace: float = 0  # seconds for which a node may be away


class NodeView(_Frame):
    name: str
    address: int
    connected: bool
    refusal: str
    profile: Profile | None


class View(_Frame):
    nodes: list[NodeView] = []
    busy: bool = False  # with another command's run
    wire_bytes: int | None = None
    attached: bool = False
    run_id: int = 0
    keys: list[str] = []  # of the messages pushed
    messages: list[bytes] = []


@contextmanager
def socket_path(folder: Path) -> Iterator[str]:
    """A socket's path may have about 100 bytes, so a folder is reached through a short link."""
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        Path(short, "c").symlink_to(folder.absolute())
        yield f"{short}/c/{SOCKET}"


class Console:
    """The command's end."""

    def __init__(self, folder: Path, patience: float) -> None:
        self._folder, deadline, told = folder, time.monotonic() + patience, False
        while True:
            with socket.socket(socket.AF_UNIX) as stream, socket_path(folder) as path:
                try:
                    stream.connect(path)
                    self.connection = Connection(stream.detach())
                    return
                except (FileNotFoundError, ConnectionRefusedError):
                    if time.monotonic() >= deadline:
                        raise InputError(
                            f"No center is running in {folder}; start it with zerorate center {folder}."
                        ) from None
            if not told and patience:
                announce("Waiting for the center to start")
            told = True
            time.sleep(0.1)

    def close(self) -> None:
        self.connection.close()

    def call(self, call: Call) -> View:
        try:
            self.connection.send_bytes(call.model_dump_json().encode())
            if self.connection.poll(call.seconds + _SECONDS_FOR_AN_ANSWER):
                return View.model_validate_json(self.connection.recv_bytes())
        except (EOFError, OSError):
            raise ZerorateError(f"The center in {self._folder} stopped; start it, and try again.") from None
        raise ZerorateError(f"The center in {self._folder} gave no answer in {_SECONDS_FOR_AN_ANSWER} s.")
