"""What the benchmarks share: timing a call or a command, and printing a Markdown table."""

import json
import os
import subprocess
import sys
import time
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
    """The JSON report of one command, its seconds, and the peak memory of its main process in MB."""
    started = time.perf_counter()
    line = [Path(sys.executable).with_name("zerorate"), *map(str, arguments), "--json"]
    process = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(map(str, line))}")
    return json.loads(printed), time.perf_counter() - started, usage.ru_maxrss / 1000


def print_table(heading, rows):
    print(f"| {' | '.join(heading)} |\n|{'---|' * len(heading)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
