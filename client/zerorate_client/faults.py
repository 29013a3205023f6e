"""A node's log of faults. Their details may hold cells and IDs, so the center gets only a reference."""

import json
import secrets
import traceback
from datetime import UTC, datetime
from pathlib import Path

from zerorate.errors import InputError, ZerorateError
from zerorate.federation.messages import Fault
from zerorate.federation.node import StateError
from zerorate_protocol.errors import ProtocolError, VersionError

INTERNAL = "internal error"

_LOG = "faults.jsonl"
_KINDS: dict[type[Exception], str] = {
    VersionError: "other protocol version",
    ProtocolError: "malformed request",
    StateError: "unknown design or rows",
    InputError: "unusable data",
    OSError: "file not accessible",
    Exception: INTERNAL,
}


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, ZerorateError) else f"{type(error).__name__}: {error}"


def log_fault(scratch: Path, error: Exception) -> Fault:
    fault = Fault(
        next(name for kind, name in _KINDS.items() if isinstance(error, kind)), secrets.token_hex(4)
    )
    entry = {
        "reference": fault.reference,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "kind": fault.kind,
        "message": describe(error),
        "traceback": traceback.format_exception(error) if fault.kind == INTERNAL else [],
    }
    scratch.mkdir(parents=True, exist_ok=True)
    (scratch / _LOG).touch(mode=0o600)
    with (scratch / _LOG).open("a", encoding="utf-8") as log:
        log.write(json.dumps(entry) + "\n")
    return fault


def logged_message(scratch: Path, reference: str) -> str:
    """The details of one fault, for whoever can read the node's folder."""
    entries = map(json.loads, (scratch / _LOG).read_text(encoding="utf-8").splitlines())
    return next(entry["message"] for entry in entries if entry["reference"] == reference)
