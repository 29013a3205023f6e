"""The live stream, between real processes."""

import json
import os
import pty
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import grpc
import numpy as np
import polars as pl
import pytest

from deployed import CENTER, Deployment, wait_for
from studies import blobs, command, mistake, run, write
from zerorate.errors import InputError, NodeError
from zerorate.studies.loading import load_study
from zerorate.studies.settings import Settings
from zerorate_protocol.stream import METHOD, OPTIONS, SERVICE
from zerorate_server import monitor
from zerorate_server.deployment import runs as deployed
from zerorate_server.deployment.provision import revoke

MODEL = """
[model]
kind = "gaussian"
nodes = ["left", "right"]
variables = [2, 2]
covariance = [[4, 0, 0, 0], [0, 1, 0, 0], [0, 0, 4, 0], [0, 0, 0, 1]]
{}
[nodes.left]
data = "left.csv"
[nodes.right]
data = "right.csv"
"""
STUDIES = {
    "test": 'task = "test"' + MODEL.format("means = { low = [1, 0, 1, 0], high = [2.5, 0, 2.5, 0] }"),
    "estimate": 'task = "estimate"'
    + MODEL.format('matrix = [[1, 0], [0, 1], [1, 0], [0, 1]]\ncenter = "left"'),
}
NODES = ("left", "right")


def lines_of(frame):
    return frame.write_csv().encode().splitlines(keepends=True)


class Plant:
    """Two nodes, each with its study's table, a shuffled copy, and a file that a test appends to."""

    def __init__(self, base, namespaces):
        self.base, self.frames = base, blobs(600)
        folder = write(base / "study", self.frames)
        write(
            base / "shuffled",
            {n: self.frames[n].sample(fraction=1, shuffle=True, seed=i) for i, n in enumerate(NODES)},
        )
        for task, text in STUDIES.items():
            (folder / f"{task}.toml").write_text(text)
        self.lines = {name: lines_of(self.frames[name]) for name in NODES}
        self.fed = Deployment(folder, base / "fed", namespaces)
        for name in NODES:
            self.fed.tables[name] = [
                f"{kind}={base / kind / name}.csv" for kind in ("study", "shuffled", "live")
            ]
            self.fed.tables[name].append(folder / f"{name}.csv")
            (self.fed.home(name) / "policy.toml").write_text('list_ids = "always"')
        self.clear()

    def clear(self):
        write(self.base / "live", {name: self.frames[name][:0] for name in NODES})

    def append(self, name, content):
        with (self.base / "live" / f"{name}.csv").open("ab") as file:
            file.write(content)

    def grow(self, start, stop):
        for name in NODES:
            self.append(name, b"".join(self.lines[name][1 + start : 1 + stop]))

    def design(self, task):
        study = load_study(self.base / "study" / f"{task}.toml") if task in STUDIES else self.fed.study
        if not (self.base / task).exists():
            settings = Settings(learner="linear") if task == "classify" else Settings()
            deployed.design(self.fed.center, study, settings, self.base / task)
        return self.base / task

    def infer(self, task, **settings):
        return deployed.infer(self.fed.center, self.design(task), None, Settings(**settings), None)

    def monitor(self, task, **options):
        return monitor(self.design(task), self.fed.center, **{"timeout": 60} | options)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, request):
    made = Plant(tmp_path_factory.mktemp("live"), request.config.getoption("--namespaces"))
    with made.fed:
        made.fed.start_all()
        yield made


@pytest.fixture
def plant(shared):
    shared.clear()
    return shared


@pytest.mark.parametrize("table", ["study", "shuffled"])
def test_live_classes_are_those_of_infer(plant, table):
    lines = list(plant.monitor("classify", table=table, blocks=600))
    predicted = plant.infer("classify").predictions
    assert [line["block"] for line in lines] == list(range(600))
    assert [line["decision"] for line in lines] == predicted["prediction"].to_list()
    chances = predicted.select(pl.max_horizontal("^probability_.*$")).to_series()
    np.testing.assert_allclose([line["statistic"] for line in lines], chances)


@pytest.mark.parametrize(
    "settings", [{"bits": 4}, {"rule": "sequential"}, {"rule": "cusum", "false_alarm": 0.05}]
)
def test_live_tests_are_those_of_infer(plant, settings):
    lines = list(plant.monitor("test", rows=2, blocks=300, **settings))
    inferred = plant.infer("test", rows=2, **settings).predictions
    ends = [lines[end // 2 - 1] for end in inferred["count"].cum_sum()]
    assert [line["decision"] for line in ends] == inferred["prediction"].to_list()
    np.testing.assert_allclose([line["statistic"] for line in ends], inferred["statistic"], atol=1e-9)
    decided = [line for line in lines[:-1] if line.get("alarm", line["decision"] is not None)]
    assert decided == [line for line in ends if line is not lines[-1]]
    assert len(decided) > 3


def test_a_running_estimate_ends_at_that_of_infer(plant):
    lines, inferred = list(plant.monitor("estimate", rows=2, blocks=300)), plant.infer("estimate").report
    np.testing.assert_allclose(list(lines[-1]["decision"].values()), inferred["theta"], rtol=1e-8)
    np.testing.assert_allclose(
        list(lines[-1]["standard_errors"].values()), inferred["standard_errors"], rtol=0.3
    )
    assert lines[0]["standard_errors"] is None


def test_a_missing_or_repeated_row_is_never_averaged_in(plant):
    plant.grow(0, 4)
    plant.grow(2, 4)
    plant.append("left", plant.lines["left"][5] * 2 + b"".join(plant.lines["left"][7:60]))
    plant.append("right", b"".join(plant.lines["right"][5:7] + plant.lines["right"][8:60]))
    lines = []
    with pytest.raises(InputError, match="rows are out of step"):
        lines.extend(plant.monitor("test", table="live", rows=2))
    assert [line.get("problem") for line in lines[:5]] == [
        None,
        None,
        "it repeats the rows of block 1",
        "node 'left' has an ID twice in it",
        "node 'right' has other rows in it than 'left'",
    ]
    assert all(line["decision"] is None for line in lines[2:])


def test_windows_of_time_fall_back_into_step(plant):
    stamps = pl.Series("time", [f"2024-03-31 14:{second // 60:02}:{second % 60:02}" for second in range(600)])
    timed = {name: plant.frames[name].with_columns(stamps) for name in NODES}
    late = [*range(20), *range(30, 43), 5, *range(43, 55), *range(56, 90)]
    write(plant.base / "live", {"left": timed["left"][:90], "right": timed["right"][late]})
    lines = list(plant.monitor("test", table="live", rows=10, window=10, blocks=8))
    whole = list(plant.monitor("test", rows=10, blocks=8))
    assert {index: line["problem"] for index, line in enumerate(lines) if "problem" in line} == {
        2: "node 'right' sent no rows for it",
        5: "node 'right' has other rows in it than 'left'",
    }
    assert [line["late"] for line in lines if "late" in line] == [{"right": 1}]
    assert lines[0]["time"] == 1711893600
    for index in (0, 1, 3, 4, 6, 7):
        assert lines[index]["statistic"] == pytest.approx(whole[index]["statistic"])


def test_the_policy_and_the_log_are_those_of_any_request(plant):
    plant.design("test")
    policy, log = (plant.fed.home("right") / name for name in ("policy.toml", "sent.jsonl"))
    policy.write_text("fewest_rows = 10")
    try:
        with pytest.raises(InputError, match=r"Node 'right' refused, by its policy \(fewest_rows = 10\)"):
            next(plant.monitor("test", rows=5))
        assert len(list(plant.monitor("test", rows=10, start=50, blocks=3))) == 3
        assert json.loads(log.read_text().splitlines()[-1])["rows"] == 30
        with pytest.raises(InputError, match="so batches may not overlap"):
            next(plant.monitor("test", rows=11, start=46, blocks=1))
    finally:
        policy.write_text('list_ids = "always"')
    with pytest.raises(InputError, match="offers no table 'lve'; did you mean 'live'"):
        next(plant.monitor("test", table="lve"))


def test_a_slow_reader_holds_the_nodes_back_and_a_node_that_lags_is_named(plant):
    many = pl.DataFrame({"id": range(30_000), "a": 1.0, "b": 0.0})
    write(plant.base / "live", {"left": many, "right": many[:25_000]})
    lines, log = plant.monitor("test", table="live", rows=1, timeout=1), plant.fed.home("left") / "sent.jsonl"
    before = len(log.read_text().splitlines())
    next(lines)
    time.sleep(1.5)
    assert sum(json.loads(line).get("rows", 0) for line in log.read_text().splitlines()[before:]) <= 2048
    assert [line["block"] for line in islice(lines, 24_999)] == list(range(1, 25_000))
    with pytest.raises(NodeError, match="Node 'right' is behind the others, after 1 s"):
        next(lines)


def test_the_command_prints_json_text_or_a_live_view(plant):
    line = (
        "monitor",
        plant.design("test"),
        "--via",
        plant.fed.center,
        "--rule",
        "cusum",
        "--rows",
        4,
        "--blocks",
        150,
    )
    printed = [json.loads(text) for text in run(*line, "--json").stdout.splitlines()]
    assert len(printed) == 150
    assert printed[-1].keys() == {"block", "decision", "statistic", "alarm", "rows", "wire_bytes"}
    assert printed[-1]["wire_bytes"] > 0
    ours, theirs = pty.openpty()
    with subprocess.Popen(command(*line), stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        while b"150 blocks" not in shown:
            shown += os.read(ours, 1 << 16)
    assert process.returncode == 0
    assert b"\x1b[" in shown
    assert b"on the wire" in shown
    os.close(ours)
    assert "takes no --rows" in mistake(
        "monitor", plant.design("classify"), "--via", plant.fed.center, "--rows", 4
    )


def test_no_block_is_lost_or_counted_twice(tmp_path, request):
    plant = Plant(tmp_path, request.config.getoption("--namespaces"))
    fed, options = plant.fed, {"rows": 4, "rule": "cusum", "false_alarm": 0.05}

    def pipe(content):
        fed.processes["left"].stdin.write(content)
        fed.processes["left"].stdin.flush()

    def grow(start, stop):
        pipe(b"".join(plant.lines["left"][1 + start : 1 + stop]))
        plant.append("right", b"".join(plant.lines["right"][1 + start : 1 + stop]))

    with fed, ThreadPoolExecutor(1) as pool:
        fed.tables["left"][2] = "live=-"
        fed.start_all(stdin=subprocess.PIPE)
        expected, seen = list(plant.monitor("test", blocks=150, **options)), []
        watching = pool.submit(
            lambda: [seen.append(line) for line in plant.monitor("test", table="live", blocks=150, **options)]
        )

        def reaches(count):
            wait_for(lambda: len(seen) >= count or watching.done())
            assert len(seen) == count, watching.done() and watching.result()

        pipe(plant.lines["left"][0])
        grow(0, 103)
        half = {name: len(plant.lines[name][104]) - 3 for name in NODES}
        pipe(plant.lines["left"][104][: half["left"]])
        plant.append("right", plant.lines["right"][104][: half["right"]])
        time.sleep(0.3)
        reaches(25)
        for name in NODES:
            fed.kill(name)
            fed.start(name, stdin=subprocess.PIPE)
        plant.append("right", plant.lines["right"][104][half["right"] :])
        pipe(plant.lines["left"][0] + plant.lines["left"][104])
        grow(104, 250)
        reaches(62)
        fed.kill(CENTER)
        grow(250, 400)
        fed.start(CENTER)
        reaches(100)
        if cut := getattr(fed.network, "link", None):
            cut("right", "down")
            grow(400, 500)
            time.sleep(35)  # until both ends have given the connection up
            cut("right", "up")
        grow(500 if cut else 400, 600)
        watching.result()
        assert [line | {"wire_bytes": 0} for line in seen] == [
            line | {"wire_bytes": 0, "statistic": pytest.approx(line["statistic"])} for line in expected
        ]
        assert [line["wire_bytes"] for line in seen] == sorted(line["wire_bytes"] for line in seen)

        lines = plant.monitor("test", table="live", rows=4, start=150, timeout=1)
        revoke(fed.center, "right")
        with pytest.raises(NodeError, match="Node 'right' has no live stream"):
            next(lines)


@pytest.mark.skipif("config.getoption('--namespaces')", reason="dials the center from the test")
def test_the_live_port_takes_only_a_connected_nodes_certificate(plant, tmp_path):
    with Deployment(plant.base / "study", tmp_path / "other") as other:
        folders = {"none": None, "stranger": other.home("left"), "second process": plant.fed.home("left")}
    for kind, folder in folders.items():
        identity = [(folder / name).read_bytes() for name in ("node.key", "node.crt")] if folder else []
        credentials = grpc.ssl_channel_credentials(
            (plant.fed.center / "authority.crt").read_bytes(), *identity
        )
        with grpc.secure_channel(f"127.0.0.1:{plant.fed.port + 1}", credentials, OPTIONS) as channel:
            call = channel.stream_stream(f"/{SERVICE}/{METHOD}")(iter([]), timeout=10)
            refusal = (
                grpc.StatusCode.UNAUTHENTICATED if kind == "second process" else grpc.StatusCode.UNAVAILABLE
            )
            assert call.code() == refusal
