"""Parties that are killed, absent or cut off."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from deployed import CENTER, wait_for
from studies import mistake
from zerorate.errors import NodeError, ZerorateError
from zerorate.studies.settings import Settings
from zerorate_server.deployment import runs as deployed

# The node stops before one kind of request, for as long as a file of that name exists.
STALL = """
import pathlib, time
from zerorate.federation.node import Node
answer = Node.answer
def stalling(self, request):
    flag = pathlib.Path({folder!r}, type(request).__name__)
    while flag.exists():
        flag.with_suffix(".reached").touch()
        time.sleep(0.05)
    return answer(self, request)
Node.answer = stalling
"""
PHASES = {"Align": "alignment", "Propose": "design", "Install": "design", "Average": "inference"}


class Trial:
    def __init__(self, deployment, folder):
        self.deployment, self.folder, self.run, self.rows = deployment, folder, folder / "run", 200
        self.patch = STALL.format(folder=str(folder))
        deployment.start_all(patch=self.patch)
        self.attempt("Install")

    def attempt(self, request, timeout=60):
        if request == "Average":
            return self.infer(timeout)
        settings = Settings(learner="linear", dims=1, design_rows=self.rows, timeout=timeout)
        return deployed.design(self.deployment.center, self.deployment.study, settings, self.run)

    def infer(self, timeout=60):
        center, study = self.deployment.center, self.deployment.study
        return deployed.infer(center, self.run, study, Settings(timeout=timeout), None).report

    def interrupted(self, request, upset, timeout=60):
        """The result of a new design, or of inference, during which `upset` is called."""
        self.rows += 10
        flag = self.folder / request
        flag.with_suffix(".reached").unlink(missing_ok=True)
        flag.touch()
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(self.attempt, request, timeout)
            wait_for(lambda: flag.with_suffix(".reached").exists() or result.done())
            upset()
            flag.unlink()
            return result.result()

    def restart(self, party):
        if party in self.deployment.processes:
            self.deployment.kill(party)
        self.deployment.start(party, patch=self.patch)


def test_a_node_killed_in_each_phase_is_named_or_waited_for(deployment, tmp_path):
    trial = Trial(deployment, tmp_path)
    for request, phase in PHASES.items():
        good, started = trial.infer(), time.monotonic()
        with pytest.raises(
            NodeError, match=rf"node 'right' within|Node 'right' failed: it disc.*{phase} phase"
        ):
            trial.interrupted(request, lambda: deployment.kill("right"), timeout=2)
        assert time.monotonic() - started < 30
        trial.restart("right")
        assert (trial.infer()["design"], trial.infer()["accuracy"]) == (good["design"], good["accuracy"])
        assert trial.attempt(request)["design"] == trial.infer()["design"]
    resumed = trial.interrupted("Install", lambda: trial.restart("right"))
    assert resumed["design"] == trial.attempt("Install")["design"]


def test_a_center_killed_in_each_phase_is_named_and_its_nodes_return(deployment, tmp_path):
    trial = Trial(deployment, tmp_path)
    for request in ("Align", "Propose", "Average"):
        good = trial.infer()
        with pytest.raises(ZerorateError, match=r"The center in .* stopped"):
            trial.interrupted(request, lambda: deployment.kill(CENTER))
        trial.restart(CENTER)
        again = trial.infer()
        assert (again["design"], again["accuracy"]) == (good["design"], good["accuracy"])
        assert trial.attempt(request)["design"] == trial.infer()["design"]
    with pytest.raises(NodeError, match="No answer came from node 'left', 'right', 'third' within 1 s"):
        trial.interrupted("Propose", lambda: time.sleep(1.5), timeout=1)
    assert "Traceback" not in deployment.log(CENTER) + deployment.log("left")


@pytest.mark.skipif("not config.getoption('--namespaces')", reason="takes a link down")
def test_a_link_that_is_cut_for_a_while_costs_only_time(deployment, tmp_path):
    trial = Trial(deployment, tmp_path)

    def cut():
        deployment.network.link("right", "down")
        (tmp_path / "Propose").rename(tmp_path / "held")
        time.sleep(8)
        deployment.network.link("right", "up")
        (tmp_path / "Propose").touch()

    assert trial.interrupted("Propose", cut, timeout=120)["design"] == trial.attempt("Propose")["design"]


def test_an_absent_center_and_an_absent_node_are_named(deployment, study, tmp_path):
    line = ("design", study, "--via", deployment.center, "--out", tmp_path / "run", "--timeout", 0.5)
    assert "No center is running" in mistake(*line)
    deployment.start(CENTER)
    wait_for(lambda: "Serving" in deployment.log(CENTER))
    assert "Node 'left' failed: it is not connected" in mistake(*line, status=1)
    assert "Another process is already serving" in mistake("center", deployment.center)
    assert not (tmp_path / "run").exists()
