"""The real command and its real processes. A hook in each watches, or upsets, the opening of a file."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

from studies import command, mistake, run

HOOK = """
import os, sys, time

def watch(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".csv"):
        name = os.path.basename(arguments[0])
        with open(os.environ["OPENED"], "a") as log:
            print(os.getpid(), name, file=log)
        if name == "right.csv":
            exec(os.environ.get("UPSET", ""))

sys.addaudithook(watch)
"""


@pytest.fixture
def hooked(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HOOK)
    (tmp_path / "temporary").mkdir()
    return {
        "PYTHONPATH": str(tmp_path),
        "OPENED": str(tmp_path / "opened"),
        "TMPDIR": str(tmp_path / "temporary"),
    }


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def living(session):
    """The processes of a session that have not ended."""
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, own = status.read_text().rpartition(")")[2].split()[:4]
            found += [status] * (int(own) == session and state != "Z")
    return found


def test_each_process_opens_its_own_file_and_no_other(folder, tmp_path, hooked):
    assert run("design", folder, "--out", tmp_path / "run", **hooked).returncode == 0
    assert run("infer", tmp_path / "run", folder, "--out", tmp_path / "out", **hooked).returncode == 0
    opened = defaultdict(set)
    for line in Path(hooked["OPENED"]).read_text().splitlines():
        opened[line.split()[0]].add(line.split()[1])
    assert sorted(map(sorted, opened.values())) == sorted([["labels.csv"], ["left.csv"], ["right.csv"]] * 2)


@pytest.mark.parametrize(
    ("upset", "said"),
    [
        ("raise RuntimeError('out of order')", "Node 'right': RuntimeError: out of order"),
        ("time.sleep(600)", "No answer came from node 'right' within 6 s"),
        ("os.kill(os.getpid(), 9)", "Node 'right' failed: its process was ended by signal 9"),
    ],
    ids=["raises", "hangs", "dies"],
)
def test_a_failing_node_is_named_and_no_design_is_left(folder, tmp_path, hooked, upset, said):
    assert said in mistake(
        "design", folder, "--out", tmp_path / "run", "--timeout", 6, status=1, UPSET=upset, **hooked
    )
    assert not (tmp_path / "run").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)
def test_an_interrupted_design_leaves_no_process_and_no_files(folder, tmp_path, hooked, number):
    process = subprocess.Popen(
        command("design", folder, "--out", tmp_path / "run"),
        env=os.environ | hooked | {"UPSET": "time.sleep(600)"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    opened = Path(hooked["OPENED"])
    wait_for(lambda: opened.exists() and "right.csv" in opened.read_text())
    assert len(living(process.pid)) >= 3
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # Ctrl-C reaches the whole group
    assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_for(lambda: not living(process.pid))
    assert not (tmp_path / "run").exists()
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert not list(Path(hooked["TMPDIR"]).iterdir())
