"""A node's two logs, in JSON Lines: its faults, and all that has left it."""

import base64
import json
import os
import secrets
import traceback
from datetime import UTC, datetime
from pathlib import Path

from zerorate.errors import FaultKind, InputError, ZerorateError
from zerorate.federation import messages as m
from zerorate.federation.node import RequestError, StateError
from zerorate_client.policy import PolicyError
from zerorate_client.tables import UnknownTableError
from zerorate_protocol.errors import ProtocolError, VersionError

FAULTS = "faults.jsonl"
SENT = "sent.jsonl"

_KINDS: dict[type[Exception], FaultKind] = {
    VersionError: FaultKind.VERSION,
    ProtocolError: FaultKind.MALFORMED,
    RequestError: FaultKind.MALFORMED,
    StateError: FaultKind.STATE,
    UnknownTableError: FaultKind.TABLE,
    InputError: FaultKind.DATA,
    OSError: FaultKind.FILE,
    Exception: FaultKind.INTERNAL,
}


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, ZerorateError) else f"{type(error).__name__}: {error}"


def append(log: Path, **entry: object) -> None:
    line = json.dumps({"time": datetime.now(UTC).isoformat(timespec="seconds")} | entry)
    with open(log, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(line + "\n")


def log_fault(folder: Path, error: Exception) -> m.Fault:
    """The details may hold cells and IDs, so the center gets only the kind and a reference."""
    kind: str = next(name for kind, name in _KINDS.items() if isinstance(error, kind))
    kind = f"{FaultKind.POLICY}: {error.limit}" if isinstance(error, PolicyError) else str(kind)
    fault = m.Fault(kind, secrets.token_hex(4))
    trace = traceback.format_exception(error) if kind == FaultKind.INTERNAL else []
    folder.mkdir(parents=True, exist_ok=True)
    append(folder / FAULTS, reference=fault.reference, kind=kind, message=describe(error), traceback=trace)
    return fault


def logged_message(folder: Path, reference: str) -> str:
    """The details of one fault, for whoever can read the node's folder."""
    entries = map(json.loads, (folder / FAULTS).read_text(encoding="utf-8").splitlines())
    return next(entry["message"] for entry in entries if entry["reference"] == reference)


def log_sent(folder: Path, reply: m.Reply, encoded: bytes) -> None:
    summary: dict[str, object] = {}
    if isinstance(reply, m.Columns | m.Means | m.Blocks):
        values = reply.codes if reply.codes is not None else getattr(reply, "values", None)
        rows = sum(reply.counts) if isinstance(reply, m.Blocks) else reply.receipt.count
        summary = {"rows": rows, "shape": None if values is None else values.shape}
    message = base64.b64encode(encoded).decode()
    append(folder / SENT, reply=type(reply).__name__, bytes=len(encoded), **summary, message=message)
