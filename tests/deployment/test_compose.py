"""The compose file, with no Docker engine: its commands and environment run as plain processes."""

import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from deployed import free_ports, wait_for
from studies import command

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
NODES = ("fac", "fou", "kar", "mor", "pix", "zer")


class Container:
    """A service's mounts as links under a folder of its own, so that it reaches only what it mounts."""

    def __init__(self, name, base, port):
        self.service, self.root, self.port = SERVICES[name], base / name, port
        for volume in self.service["volumes"]:
            source, target = volume.split(":")[:2]
            if not source.startswith("."):
                (base / "volumes" / source).mkdir(parents=True, exist_ok=True)
            link = self.root / target[1:]
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(ROOT / source if source.startswith(".") else base / "volumes" / source)

    def inside(self, word):
        return f"{self.root}{word}" if word.startswith("/") else word

    def start(self, words=None):
        words = words or self.service["command"]
        line = " ".join(map(self.inside, shlex.split(words) if isinstance(words, str) else words))
        line = line.replace("--host center --port 9092", f"--host 127.0.0.1 --port {self.port}")
        environment = {key: self.inside(value) for key, value in self.service["environment"].items()}
        return subprocess.Popen(
            command(*line.split()), env=os.environ | environment, stdout=subprocess.PIPE, text=True
        )

    def run(self, words=None):
        process = self.start(words)
        printed = process.communicate(timeout=200)[0]
        return printed if process.returncode == 0 else None

    def healthy(self):
        return self.run(self.service["healthcheck"]["test"][2:])


def test_compose_accepts_the_file():
    plugin = (
        shutil.which("docker") and not subprocess.run(["docker", "compose"], capture_output=True).returncode
    )
    if not plugin and not shutil.which("docker-compose"):
        pytest.skip("needs Docker Compose")
    subprocess.run(
        [*(["docker", "compose"] if plugin else ["docker-compose"]), "config", "-q"], cwd=ROOT, check=True
    )


def test_each_node_mounts_its_own_file_alone_and_no_image_runs_as_root():
    for name in NODES:
        assert [Path(volume.split(":")[0]).name for volume in SERVICES[name]["volumes"]] == [
            name,
            f"{name}.csv.gz",
        ]
        assert SERVICES[name]["networks"] == [name]
        assert "ports" not in SERVICES[name]
    for dockerfile in {service["build"]["dockerfile"] for service in SERVICES.values()}:
        assert "\nUSER zerorate\n" in (ROOT / dockerfile).read_text()


def test_the_listed_commands_design_and_infer_on_digits(tmp_path):
    port = free_ports()
    containers = {name: Container(name, tmp_path, port) for name in SERVICES}
    assert "zerorate center" in containers["provision"].run()
    with ExitStack() as stack:
        for name in (*NODES, "center"):
            stack.callback(stack.enter_context(containers[name].start()).terminate)
        wait_for(containers["center"].healthy)
        assert "The design is in" in containers["design"].run()
        assert containers["pix"].healthy()
        assert "left as it is" in containers["provision"].run()
        assert "Accuracy 99." in containers["infer"].run()
        assert len(containers["live"].run().splitlines()) == 2000
