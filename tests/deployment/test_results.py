"""A center and three nodes give what a simulation gives."""

import base64
import json
import re
import shutil

import numpy as np
import polars as pl
import pytest

from deployed import CENTER, Deployment, Namespaces
from studies import mistake, report, run, three_nodes, write
from zerorate.errors import InputError
from zerorate.studies.loading import load_study
from zerorate.studies.settings import Settings
from zerorate_protocol.codec import decode
from zerorate_server.deployment import runs as deployed
from zerorate_server.deployment.status import status_of
from zerorate_simulations import runs

QUICK = Settings(learner="linear", seed=3)
NODES = (
    '[nodes.left]\ndata = "left.csv"\n[nodes.right]\ndata = "right.csv"\n[nodes.third]\ndata = "third.csv"\n'
)
MODELS = {
    "regress": 'task = "regress"\n[labels]\ndata = "../amounts.csv"\n',
    "model": """task = "test"
[model]
kind = "gaussian"
nodes = ["left", "right", "third"]
variables = [2, 2, 1]
means = { low = [0, 0, 0, 0, 0], high = [2, 0, 2, 0, 0.1] }
covariance = [[4, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 4, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
""",
    "estimate": """task = "estimate"
[model]
kind = "gaussian"
nodes = ["left", "right", "third"]
center = "third"
variables = [2, 2, 1]
matrix = [[1, 0], [0, 1], [1, 0], [0, 1], [0, 1]]
covariance = [[4, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0, 4, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
""",
}


@pytest.fixture(scope="module")
def running(tmp_path_factory, request):
    base = tmp_path_factory.mktemp("results")
    study = three_nodes(base / "study")
    frames = {name: pl.read_csv(study / f"{name}.csv") for name in ("left", "right", "third")}
    frames["left"].select("id", label=pl.col("x") + frames["right"]["v"]).write_csv(base / "amounts.csv")
    write(
        base / "next", {name: frame.with_columns(id="new-" + pl.col("id")) for name, frame in frames.items()}
    )
    with Deployment(study, base / "fed", request.config.getoption("--namespaces")) as made:
        made.tables = {
            n: [study / f"{n}.csv", f"next={base}/next/{n}.csv", f"same={study}/{n}.csv"] for n in frames
        }
        yield made.start_all()


@pytest.mark.parametrize("task", ["classify", "test", *MODELS])
def test_each_task_gives_the_result_of_local_processes(running, tmp_path, task):
    folder, settings = running.study.folder, QUICK.model_copy(update={"rows": 8 if task == "model" else None})
    if task in MODELS:
        (folder / f"{task}.toml").write_text(MODELS[task] + NODES)
    study = load_study(folder / f"{task}.toml") if task in MODELS else load_study(folder, task)
    for node in study.senders:
        policy = running.home(node) / "policy.toml"
        policy.write_text('list_ids = "always"' if study.labels is None else "")
    designed = deployed.design(running.center, study, settings, tmp_path / "run")
    inferred = deployed.infer(running.center, tmp_path / "run", study, settings, None)
    for node in study.senders:
        (running.home(node) / "policy.toml").write_text("")
    simulated = runs.simulate(study, settings)
    assert designed["design"] == simulated.report["design"]
    assert designed["bytes"]["design"] == simulated.report["bytes"]["design"]
    assert inferred.report["bytes"]["inference"] == simulated.report["bytes"]["inference"]
    assert inferred.predictions.equals(simulated.predictions)
    assert not (tmp_path / "run" / "nodes").exists()


def test_next_weeks_table_is_predicted_by_an_earlier_design_with_no_labels_and_no_paths(running, tmp_path):
    (tmp_path / "labels").mkdir()
    shutil.copy(running.study.labels.data, tmp_path / "labels")
    via = ("--via", running.center)
    first = report("design", tmp_path / "labels", *via, "--learner", "linear", "--out", tmp_path / "first")
    second = deployed.design(
        running.center, running.study, Settings(learner="linear", dims=1), tmp_path / "second"
    )
    assert first["design"] != second["design"]
    assert (
        second["design"]
        == deployed.design(
            running.center, running.study, Settings(learner="linear", dims=1), tmp_path / "third", "same"
        )["design"]
    )

    done = run("infer", tmp_path / "first", *via, "--table", "next", "--out", tmp_path / "out")
    assert "crossed the network" in done.stdout, done.stderr
    predicted = pl.read_csv(tmp_path / "out" / "predictions.csv")
    truth = pl.read_csv(running.study.labels.data).with_columns(id="new-" + pl.col("id"))
    joined = predicted.join(truth, on="id")
    assert joined.height == predicted.height == 598
    assert (joined["prediction"] == joined["label"]).mean() > 0.95

    with_old_labels = deployed.infer(
        running.center, tmp_path / "first", running.study, Settings(), None, "next"
    )
    assert with_old_labels.predictions["prediction"].equals(predicted["prediction"])
    assert "labels were not used" in with_old_labels.report["notes"][0]
    assert "accuracy" not in with_old_labels.report

    shown = run("status", running.center).stdout
    assert "3 of 3 nodes connected" in shown
    assert second["design"] in shown
    held = status_of(running.center)["nodes"]["left"]
    assert {first["design"], second["design"]} <= set(held["designs"])
    assert held["tables"] == ("default", "next", "same")
    assert "offers no table 'nxt'; did you mean 'next'?" in mistake(
        "infer", tmp_path / "first", *via, "--table", "nxt", "--out", tmp_path / "out"
    )


def test_a_design_that_the_nodes_never_got_is_refused(running, tmp_path):
    runs.design(running.study, Settings(learner="kernel"), tmp_path)
    with pytest.raises(InputError, match="Node 'left' does not hold this design"):
        deployed.infer(running.center, tmp_path, running.study, Settings(), None)


def test_the_center_cannot_list_the_training_table_or_pass_a_limit(running, tmp_path):
    deployed.design(running.center, running.study, QUICK, tmp_path)
    with pytest.raises(InputError, match=r"refused, by its policy \(list_ids = 'named'\)"):
        deployed.infer(running.center, tmp_path, None, Settings(), None)
    (running.home("right") / "policy.toml").write_text("fewest_rows = 10")
    try:
        with pytest.raises(InputError, match=r"Node 'right' refused, by its policy \(fewest_rows = 10\)"):
            deployed.infer(running.center, tmp_path, running.study, Settings(), None)
    finally:
        (running.home("right") / "policy.toml").write_text("")


def test_a_nodes_log_holds_every_byte_that_the_ledger_counts(running, tmp_path):
    log = running.home("left") / "sent.jsonl"
    before = len(log.read_text().splitlines())
    designed = deployed.design(running.center, running.study, QUICK, tmp_path)
    entries = [json.loads(line) for line in log.read_text().splitlines()[before:]]
    sent = [base64.b64decode(entry["message"]) for entry in entries if "message" in entry]
    assert sum(map(len, sent)) == sum(
        p["nodes"].get("left", {"up": 0})["up"] for p in designed["bytes"].values()
    )
    assert type(decode(sent[-1])).__name__ == "Installed"
    written = [p for folder in (running.center, running.home("left")) for p in (folder, *folder.rglob("*"))]
    assert not [path for path in written if path.stat().st_mode & 0o077]


def test_wire_bytes_agree_with_the_interface_counters(running, tmp_path):
    counted = isinstance(running.network, Namespaces)
    before = counted and running.network.interface_bytes()
    designed = deployed.design(running.center, running.study, QUICK, tmp_path)
    for_each_round = designed["wire_bytes"] / designed["rounds"] / 3
    assert 8000 < for_each_round < 20000
    if counted:
        np.testing.assert_allclose(
            designed["wire_bytes"], running.network.interface_bytes() - before, rtol=0.02
        )


@pytest.mark.skipif(
    "not config.getoption('--namespaces')", reason="traces system calls in a closed namespace"
)
def test_no_process_reaches_for_any_address_but_the_centers(deployment, tmp_path, monkeypatch):
    def traced(name):
        return [
            "strace",
            "-f",
            "-e",
            "trace=connect,sendto,sendmsg,sendmmsg,bind",
            "-o",
            tmp_path / f"{name}.trace",
        ]

    monkeypatch.setenv("HTTPS_PROXY", "http://10.77.99.9:3128")
    for party in (*deployment.study.senders, CENTER):
        deployment.start(party, before=traced(party))
    deployment.wait_until_connected()
    center = deployment.processes[CENTER]
    for line in (
        ["design", deployment.study.folder],
        ["infer", tmp_path / "design", deployment.study.folder],
    ):
        flags = ["--via", deployment.center, "--out", tmp_path / line[0]]
        deployment.launch(CENTER, *line, *flags, before=traced(line[0]))
        assert deployment.processes[CENTER].wait(200) == 0
    deployment.processes[CENTER] = center
    for trace in tmp_path.glob("*.trace"):
        calls = [line for line in trace.read_text().splitlines() if "AF_INET" in line]
        dialled = {
            found.removeprefix("::ffff:")  # gRPC writes an IPv4 address in its IPv6 form
            for line in calls
            if "bind(" not in line
            for found in re.findall(r'"([\d.a-f:]+)"', line)
        }
        assert dialled == ({deployment.network.host} if trace.stem in deployment.study.senders else set())
        assert trace.stem == CENTER or not [
            line for line in calls if "bind(" in line and "htons(0)" not in line
        ]
