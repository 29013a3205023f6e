"""What the benchmarks share: timing a call or a command, and printing a Markdown table."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def best_of(count, function):
    """The least of `count` times, and the last result."""
    times = []
    for _ in range(count):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


def command(*arguments):
    """The JSON report of one command, its seconds, and the peak memory of all its processes in MB."""
    started, peak = time.perf_counter(), 0
    line = [Path(sys.executable).with_name("zerorate"), *map(str, arguments), "--json"]
    process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0)
    while True:
        try:
            printed, _ = process.communicate(timeout=0.25)
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, group_memory(process.pid))
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(map(str, line))}")
    return json.loads(printed), time.perf_counter() - started, peak / 1000


def group_memory(group):
    """In kB, with shared pages counted once."""
    total = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if os.getpgid(int(folder.name)) == group:
                total += int((folder / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total


def print_table(heading, rows):
    print(f"| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
