"""Progress on standard error, and a report on standard output."""

import json
import logging
import math
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from rich.console import Console
from rich.table import Table

from zerorate.progress import LOGGER
from zerorate.sections import Rows, Section, sections
from zerorate.text import printable

_DESIGNS_SHOWN = 2


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


class _Steps(logging.Handler):
    def __init__(self, show_step: Callable[[str], None]) -> None:
        super().__init__()
        self._show, self._started = show_step, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._show(f"{time.monotonic() - self._started:5.1f} s  {printable(record.getMessage())}")


@contextmanager
def progress() -> Iterator[None]:
    """A line for each step and, on a terminal, a spinner under the last."""
    screen = console(stderr=True)
    handler = _Steps(lambda step: screen.print(step, style="dim", soft_wrap=True))
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(handler)
    try:
        with screen.status(""):
            yield
    finally:
        LOGGER.removeHandler(handler)


def typed_command() -> str:
    return shlex.join(["zerorate", *sys.argv[1:]])


def show(
    report: dict[str, Any], as_json: bool, closing: str | None = None, parts: Iterable[Section] | None = None
) -> None:
    if as_json:
        print(json.dumps(_finite(report), allow_nan=False))
        return
    screen = console()
    for section in sections(report) if parts is None else parts:
        if isinstance(section, str):
            screen.print(printable(section), style="bold", soft_wrap=True)
        else:
            screen.print(_table(section))
        screen.print()
    for line in [*(f"Note: {note}" for note in report.get("notes", [])), *([closing] if closing else [])]:
        screen.print(printable(line), soft_wrap=True)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def show_status(status: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(status))
        return
    connected = sum(node["connected"] for node in status["nodes"].values())
    busy = ", and a run is under way" if status["busy"] else ""
    say(
        f"The center at {status['address']} has {connected} of {len(status['nodes'])} nodes connected{busy}.",
        "",
    )
    rows = [["node", "state", "tables", "designs, newest first"]]
    for name, node in status["nodes"].items():
        designs, state = node.get("designs", ()), "connected" if node["connected"] else "away"
        more = f" and {len(designs) - _DESIGNS_SHOWN} more" * (len(designs) > _DESIGNS_SHOWN)
        rows.append(
            [name, state, " ".join(node.get("tables", ())), " ".join(designs[:_DESIGNS_SHOWN]) + more]
        )
    console().print(_table(rows + [[name, "revoked", "", ""] for name in status["revoked"]], "left"))
    say(
        *(
            f"Node {n!r} was refused: {node['refusal']}."
            for n, node in status["nodes"].items()
            if node["refusal"]
        )
    )


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """Looked up each time, since a live view takes it over."""
        sys.stderr.write(printable(self.format(record)) + "\n")


def log_to_terminal() -> None:
    """For a command that stays up: a dated line on standard error for each event."""
    handler = _ToStandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s  %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("zerorate").addHandler(handler)
    logging.getLogger("zerorate").setLevel(logging.INFO)


def _table(rows: Rows, justify: Literal["left", "right"] = "right") -> Table:
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(rows[0]):
        table.add_column(printable(heading), justify=justify if index else "left", overflow="fold")
    for row in rows[1:]:
        table.add_row(*map(printable, row))
    return table


def _finite(value: Any) -> Any:
    """JSON has no infinity. An infinite exponent becomes null, and the notes say so."""
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_finite(part) for part in value]
    return None if isinstance(value, float) and math.isinf(value) else value
