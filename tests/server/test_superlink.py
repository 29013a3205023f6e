"""The same two apps on Flower's own runtime: a SuperLink and two SuperNodes on loopback."""

import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

from studies import BIN
from zerorate.studies.loading import load_study
from zerorate.studies.settings import Settings
from zerorate_client.config import NodeConfig
from zerorate_server.job import Job
from zerorate_simulations import runs

BUNDLE = """
[project]
name = "zerorate-app"
version = "1.0.0"

[tool.flwr.app]
publisher = "zerorate"

[tool.flwr.app.components]
serverapp = "zerorate_server.app:app"
clientapp = "zerorate_client.app:app"

[tool.flwr.app.config]
job = ""
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(arguments, environment, log):
    with log.open("w") as output:
        process = subprocess.Popen(
            arguments, env=environment, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def wait_until_listening(port):
    deadline = time.monotonic() + 90
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_the_apps_give_the_simulations_result_on_a_superlink(folder, tmp_path):
    study, port, home = load_study(folder), free_port(), tmp_path / "home"
    home.mkdir()
    connection = (
        f'[superlink]\ndefault = "own"\n[superlink.own]\naddress = "127.0.0.1:{port}"\ninsecure = true\n'
    )
    (home / "config.toml").write_text(connection)
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle" / "pyproject.toml").write_text(BUNDLE)
    environment = os.environ | {"FLWR_HOME": str(home), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    jobs = [
        Job(
            phase=phase,
            study=study,
            settings=Settings(timeout=120),
            run=tmp_path / "run",
            out=tmp_path / phase,
        )
        for phase in ("design", "infer")
    ]
    with ExitStack() as stack:
        link = ["flower-superlink", "--insecure", "--disable-runtime-dependency-installation"]
        stack.enter_context(
            serving([*link, "--host", "127.0.0.1", "--port", str(port)], environment, tmp_path / "link.log")
        )
        wait_until_listening(port)
        for name, node in study.nodes.items():
            own = tmp_path / name
            config = NodeConfig(name=name, tables={"default": node.source()}, designs=own, scratch=own)
            own.with_suffix(".json").write_text(config.model_dump_json())
            arguments = [
                "flower-supernode",
                "--insecure",
                "--superlink",
                f"127.0.0.1:{port}",
                "--port",
                str(free_port()),
            ]
            arguments += ["--node-config", f'config="{own}.json"']
            stack.enter_context(
                serving(arguments, environment | {"FLWR_HOME": str(own / "home")}, own.with_suffix(".log"))
            )
        for job in jobs:
            (tmp_path / "job.json").write_text(job.model_dump_json())
            submit = [
                "flwr",
                "run",
                tmp_path / "bundle",
                "--stream",
                "--run-config",
                f'job="{tmp_path}/job.json"',
            ]
            done = subprocess.run(submit, env=environment, capture_output=True, text=True, timeout=400)
            assert job.out.exists(), done.stdout + done.stderr

    simulated = runs.simulate(study, Settings())
    assert jobs[0].report()["design"] == simulated.report["design"]
    assert jobs[0].report()["bytes"]["design"] == simulated.report["bytes"]["design"]
    assert jobs[1].inference().predictions.equals(simulated.predictions)
