"""A real deployment for tests and benchmarks: the commands as processes, on loopback or in namespaces."""

import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from zerorate.errors import ZerorateError
from zerorate.studies.loading import load_study
from zerorate_server.deployment.provision import address_of, provision
from zerorate_server.deployment.status import status_of

CENTER = "center"


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def free_ports():
    """The first of two in a row, below those that the system hands out by itself."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000, 2)
        with suppress(OSError), socket.create_server(("", port)), socket.create_server(("", port + 1)):
            return port


class Loopback:
    host = "127.0.0.1"

    def inside(self, party):
        return []

    def close(self):
        pass


class Namespaces:
    """One for each party. A node has a veth to the center, and no route to anything else."""

    host = "10.77.0.1"

    def __init__(self, nodes):
        prefix = f"zr{secrets.token_hex(3)}"
        self._names = {party: f"{prefix}-{index}" for index, party in enumerate([CENTER, *nodes])}
        self._links = {node: f"to{index}" for index, node in enumerate(nodes, 1)}
        for party, name in self._names.items():
            subprocess.run(["ip", "netns", "add", name], check=True)
            quiet = "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6"
            subprocess.run([*self.inside(party), "sh", "-c", quiet], check=False)
            self._ip(party, "link set lo up")
        for index, (node, link) in enumerate(self._links.items(), 1):
            self._ip(CENTER, f"link add {link} type veth peer name eth0 netns {self._names[node]}")
            self._ip(CENTER, f"address add {self.host} peer 10.77.{index}.2 dev {link}")
            self._ip(node, f"address add 10.77.{index}.2 peer {self.host} dev eth0")
            self._ip(node, "link set eth0 up")
            self.link(node, "up")

    def _ip(self, party, line):
        subprocess.run(["ip", "-n", self._names[party], *line.split()], check=True)

    def inside(self, party):
        return ["ip", "netns", "exec", self._names[party]]

    def link(self, node, state):
        self._ip(CENTER, f"link set {self._links[node]} {state}")

    def interface_bytes(self):
        text = subprocess.check_output([*self.inside(CENTER), "cat", "/proc/net/dev"], text=True)
        rows = {line.split(":")[0].strip(): line.split(":")[1].split() for line in text.splitlines()[2:]}
        return sum(int(rows[link][0]) + int(rows[link][8]) for link in self._links.values())

    def close(self):
        for name in self._names.values():
            subprocess.run(["ip", "netns", "delete", name], check=False)


class Deployment:
    def __init__(self, study, folder, namespaces=False, keys=None):
        self.study, self.folder, self.center = load_study(study), folder, folder / CENTER
        self.network = Namespaces(self.study.senders) if namespaces else Loopback()
        self.port, self.processes, self.tables = free_ports(), {}, {}
        provision(self.study, address_of(self.network.host, self.port, None), folder, keys or {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for party in list(self.processes):
            self.kill(party)
        self.network.close()

    def home(self, node):
        return self.folder / "nodes" / node

    def launch(self, party, *arguments, patch="", before=(), stdin=None):
        """`patch` is Python that runs first, to make a party misbehave."""
        program = f"{patch}\nfrom zerorate_cli.main import main\nmain()"
        line = [*self.network.inside(party), *before, sys.executable, "-c", program, *map(str, arguments)]
        with (self.folder / f"{party}.log").open("a") as log:
            self.processes[party] = subprocess.Popen(
                line, stdin=stdin, stdout=log, stderr=log, start_new_session=True
            )

    def start(self, party, **options):
        if party == CENTER:
            self.launch(party, "center", self.center, **options)
            return
        tables = self.tables.get(party) or [self.study.nodes[party].data]
        self.launch(party, "node", self.home(party), *(f"--data={table}" for table in tables), **options)

    def start_all(self, **options):
        """The center goes last."""
        for party in (*self.study.senders, CENTER):
            self.start(party, **options)
        self.wait_until_connected()
        return self

    def connected(self):
        with suppress(ZerorateError):
            return {name for name, node in status_of(self.center)["nodes"].items() if node["connected"]}
        return set()

    def wait_until_connected(self, *names):
        wait_for(lambda: self.connected() >= set(names or self.study.senders))

    def kill(self, party):
        process = self.processes.pop(party)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def log(self, party):
        return Path(self.folder / f"{party}.log").read_text()

    def last_words(self, party):
        """Of a node that its center refuses."""
        assert self.processes[party].wait(90) == 2
        del self.processes[party]
        assert "Traceback" not in self.log(party)
        return self.log(party).splitlines()[-1]
