"""What the benchmarks share: timing a call or a command, and printing a Markdown table."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


def best_of(count, function):
    """The least of `count` times, and the last result."""
    times = []
    for _ in range(count):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


class Measured(NamedTuple):
    report: dict
    seconds: float
    memory: float  # the peak in MB of all its processes, with shared pages counted once
    largest: float  # the peak in MB that one process has held


def command(*arguments, as_json=True):
    started, peak, largest = time.perf_counter(), 0, 0
    line = [Path(sys.executable).with_name("zerorate"), *map(str, arguments), *["--json"] * as_json]
    process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0)
    while True:
        try:
            printed, _ = process.communicate(timeout=0.5)
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, group_memory(process.pid))
            largest = max([largest, *_of_group(process.pid, "status", "VmHWM:")])
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(map(str, line))}")
    return Measured(
        json.loads(printed) if as_json else {}, time.perf_counter() - started, peak / 1000, largest / 1000
    )


def group_memory(group):
    """In kB."""
    return sum(_of_group(group, "smaps_rollup", "Pss:"))


def _of_group(group, file, field):
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if os.getpgid(int(folder.name)) == group:
                yield int((folder / file).read_text().split(field)[1].split()[0])


def print_table(heading, rows):
    print(f"| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
