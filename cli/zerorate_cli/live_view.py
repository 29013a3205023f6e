"""A monitor's lines: as JSON, as text, or on a terminal as a view that redraws itself."""

import json
import sys
from collections import deque
from collections.abc import Iterable

from rich.console import Group
from rich.live import Live
from rich.text import Text

from zerorate.report import Report
from zerorate.text import figure, printable, size
from zerorate_cli.terminal import console

_LINES_SHOWN = 10


def show_lines(lines: Iterable[Report], as_json: bool) -> None:
    if as_json or not sys.stdout.isatty():
        for line in lines:
            print(json.dumps(line) if as_json else _text(line), flush=True)
        return
    recent, totals = deque[Report](maxlen=_LINES_SHOWN), {"blocks": 0, "alarms": 0, "problems": 0}

    def view() -> Group:
        shown, counts = (
            list(recent),
            ", ".join(f"{count:,} {what}" for what, count in totals.items() if count),
        )
        wire = f"; {size(shown[-1]['wire_bytes'])} on the wire" if shown and shown[-1]["wire_bytes"] else ""
        return Group(Text(f"\n{counts or 'Waiting for the first block'}{wire}", "bold"), *map(_styled, shown))

    with Live(console=console(), get_renderable=view, refresh_per_second=8) as live:
        for line in lines:
            recent.append(line)
            totals["blocks"] += 1
            totals["alarms"] += line.get("alarm", False)
            totals["problems"] += "problem" in line
            if line.get("alarm") or "problem" in line or "late" in line:  # these stay on the screen
                live.console.print(_styled(line))


def _styled(line: Report) -> Text:
    return Text(_text(line), "bold red" if line.get("alarm") else "yellow" if "problem" in line else "")


def _text(line: Report) -> str:
    decision = line["decision"]
    if "problem" in line:
        said = f"no decision: {line['problem']}"
    elif isinstance(decision, dict):
        errors = line["standard_errors"] or {}
        said = "  ".join(
            f"{name} {value:.6g}" + (f" ± {errors[name]:.2g}" if errors else "")
            for name, value in decision.items()
        )
    elif isinstance(decision, float):
        said = f"{decision:.6g}"
    else:
        said = f"{'ALARM: ' * line.get('alarm', False)}{'undecided' if decision is None else decision}"
        said += f"  ({figure(line['statistic'])}{', from too few rows' * line.get('short', False)})"
    for key, what in (("late", "late rows left out"), ("unknown", "unknown categories")):
        said += "".join(f"  [{name}: {count:,} {what}]" for name, count in line.get(key, {}).items())
    return printable(f"block {line['block']:<7} {said}")
