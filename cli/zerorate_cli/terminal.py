"""Progress on standard error, and a report on standard output."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.table import Table

from zerorate.progress import LOGGER
from zerorate_cli.sections import Rows, sections
from zerorate_cli.text import printable


def _console(*, stderr: bool = False) -> Console:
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
    console = _console(stderr=True)
    handler = _Steps(lambda step: console.print(step, style="dim", soft_wrap=True))
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(handler)
    try:
        with console.status(""):
            yield
    finally:
        LOGGER.removeHandler(handler)


def show(report: dict[str, Any], as_json: bool, closing: str | None = None) -> None:
    if as_json:
        print(json.dumps(_finite(report), allow_nan=False))
        return
    console = _console()
    for section in sections(report):
        if isinstance(section, str):
            console.print(printable(section), style="bold", soft_wrap=True)
        else:
            console.print(_table(section))
        console.print()
    for line in [*(f"Note: {note}" for note in report.get("notes", [])), *([closing] if closing else [])]:
        console.print(printable(line), soft_wrap=True)


def _table(rows: Rows) -> Table:
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(rows[0]):
        table.add_column(printable(heading), justify="right" if index else "left", overflow="fold")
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
