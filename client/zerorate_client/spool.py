"""Standard input as a file, so that its rows can be sent again after a lost connection or a restart."""

import os
import sys
import threading
from pathlib import Path

from zerorate_client.answers import LOGGER

SPOOL = "stdin.csv"

_BYTES_AT_A_TIME = 1 << 20


def start_spooling(spool: Path) -> None:
    spool.touch(mode=0o600)
    if spool.stat().st_size:
        LOGGER.info("Standard input continues %s; delete that file first to start anew", spool)
    threading.Thread(target=_copy, args=(spool,), daemon=True).start()


def _copy(spool: Path) -> None:
    """After a restart the input may go on where it was, with or without its header, or begin again."""
    with spool.open("r+b", buffering=0) as file, open(sys.stdin.fileno(), "rb", closefd=False) as source:
        header, first = file.readline(), file.readline()
        end = file.seek(0, os.SEEK_END)
        file.seek(max(end - _BYTES_AT_A_TIME, 0))
        tail = file.read()
        end -= len(tail) - tail.rfind(b"\n") - 1  # a half-written last line
        line = source.readline() if end else b""
        line = source.readline() if line == header else line
        file.truncate(end := len(header) if end and line and line == first else end)
        file.seek(end)
        last = line
        while content := line or source.read1(_BYTES_AT_A_TIME):
            file.write(last := content)
            line = b""
        if last and not last.endswith(b"\n"):
            LOGGER.warning("Standard input ended in the middle of a line, which is left out")
