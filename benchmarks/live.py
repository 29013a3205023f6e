"""The live stream beside Flower rounds, in one run. As root, each party has a network namespace."""

import os
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from measure import group_memory, print_table
from zerorate.federation.alignment import align
from zerorate.federation.means import MeanStream
from zerorate.studies.settings import Settings
from zerorate.tables.ids import Ids
from zerorate_client.home import Home
from zerorate_server import monitor
from zerorate_server.deployment import runs
from zerorate_server.deployment.grid import CenterGrid
from zerorate_server.rounds import RoundStrategy
from zerorate_server.store import load_design

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from deployed import CENTER, Deployment, free_ports

NODES, ROWS = [f"node{index}" for index in range(6)], 4


class Bench:
    def __init__(self, base):
        self.base, self.written = base, 0
        means = f"{{ quiet = {[0] * 6}, alarm = {[0.5] * 6} }}"
        files = "".join(f'[nodes.{name}]\ndata = "{name}.csv"\n' for name in NODES)
        model = f"nodes = {NODES}\nmeans = {means}\ncovariance = {np.eye(6).tolist()}\n"
        (base / "study.toml").write_text(f'task = "test"\n[model]\nkind = "gaussian"\n{model}{files}')
        self.files = [(base / f"{name}.csv").open("wb", buffering=0) for name in NODES]
        for file in self.files:
            file.write(b"id,x\n")
        self.append(1)
        self.fed = Deployment(base, base / "fed", namespaces=os.geteuid() == 0)

    def append(self, blocks):
        """The time at which the last node's last row was written."""
        ids = self.written * ROWS + np.arange(blocks * ROWS)
        rows = pl.DataFrame(
            {"id": ids, "x": np.random.default_rng(self.written).normal(size=len(ids)).round(3)}
        )
        content, self.written = rows.write_csv(include_header=False).encode(), self.written + blocks
        for file in self.files:
            file.write(content)
        return time.perf_counter()

    def counted(self):
        return getattr(self.fed.network, "interface_bytes", int)()

    def rounds(self, count):
        """One `Average` round for each decision, with the rows aligned: the least that Flower needs."""
        with closing(runs.open_console(self.fed.center, 60)) as console:
            nodes = RoundStrategy(CenterGrid(console, 300), tuple(NODES), 300)
            alignment = align(nodes, Ids(ROWS, pl.Series("id", map(str, range(ROWS)))))
            selection, features = (
                alignment.select(nodes, alignment.common),
                load_design(self.base / "run").design.features,
            )
            before, times = self.counted(), []
            for _ in range(count):
                started = time.perf_counter()
                list(MeanStream(nodes, features, {}, selection, np.array([ROWS])))
                times.append(time.perf_counter() - started)
            return (self.counted() - before) / count / len(NODES), times

    def lines(self, **options):
        return monitor(self.base / "run", self.fed.center, rows=ROWS, rule="cusum", **options)

    def one_at_a_time(self, count):
        lines, times = self.lines(), []
        next(lines)
        before = self.counted()
        for _ in range(count):
            time.sleep(0.05)
            written = self.append(1)
            next(lines)
            times.append(time.perf_counter() - written)
        lines.close()
        return (self.counted() - before) / count / len(NODES), times

    def paced(self, rate, seconds):
        """Blocks arrive ten at a time, at `rate` a second, whether or not the monitor keeps up."""
        lines, written = self.lines(start=self.written, blocks=rate * seconds + 1), []
        self.append(1)
        next(lines)

        def write():
            for step in range(rate * seconds // 10):
                time.sleep(max(started + 10 * step / rate - time.perf_counter(), 0))
                written.append(self.append(10))

        started = time.perf_counter()
        threading.Thread(target=write).start()
        decided = np.array([time.perf_counter() for _ in lines])
        return len(decided) / (decided[-1] - started), decided - np.repeat(written, 10)

    def backlog(self, blocks):
        """The rate, and the MB of all parties: early, after a pause of the reader, and at the end."""
        start, memory = self.written, []
        for _ in range(10):
            self.append(blocks // 10)
        started = time.perf_counter()
        for index, _ in enumerate(self.lines(start=start, blocks=blocks), 1):
            if index in (blocks // 10, blocks // 2, blocks):
                time.sleep(10 * (index == blocks // 2))
                own = int(Path("/proc/self/smaps_rollup").read_text().split("Pss:")[1].split()[0])
                memory.append(
                    (own + sum(group_memory(party.pid) for party in self.fed.processes.values())) / 1000
                )
        return blocks / (time.perf_counter() - started - 10), memory

    def use_flowers_own_nodes(self):
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        for party in (*NODES, CENTER):
            self.fed.kill(party)
        self.fed.start(CENTER)
        for name in NODES:
            home = Home(self.fed.home(name), {})
            key = home.folder / "ssh.key"
            key.write_bytes(home.key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
            os.environ["FLWR_HOME"] = str(home.folder / "flower")
            self.fed.launch(
                name,
                *("--superlink", f"{self.fed.network.host}:{self.fed.port}", "--port", free_ports()),
                *("--root-certificates", home.folder / "authority.crt", "--auth-supernode-private-key", key),
                *("--node-config", f'config="{home.config_path}"'),
                patch="from flwr.supernode.cli import flower_supernode; flower_supernode()",
            )
        self.fed.wait_until_connected()


def milliseconds(times):
    return [f"{1000 * value:,.1f} ms" for value in np.quantile(times, [0.5, 0.99])]


def main():
    with tempfile.TemporaryDirectory() as name, (bench := Bench(Path(name))).fed as fed:
        fed.start_all()
        runs.design(fed.center, fed.study, Settings(rows=ROWS), bench.base / "run")
        found = {"Flower round, `zerorate node`": bench.rounds(50)}
        bench.use_flowers_own_nodes()
        found["Flower round, `flower-supernode`"] = bench.rounds(5)
        for party in (*NODES, CENTER):
            fed.kill(party)
        fed.start_all()
        found["live"] = live = bench.one_at_a_time(400)
        print_table(
            ["", "wire bytes", "median", "99th percentile", "bytes, over live", "median, over live"],
            [
                [
                    label,
                    f"{size:,.0f}",
                    *milliseconds(times),
                    f"{size / (live[0] or np.nan):.0f}",
                    f"{np.median(times) / np.median(live[1]):,.0f}",
                ]
                for label, (size, times) in found.items()
            ],
        )
        rate, times = bench.paced(2000, 5)
        print(
            f"Offered 2,000 blocks a second: {rate:,.0f} decided a second; median and 99th percentile",
            *milliseconds(times),
        )
        rate, memory = bench.backlog(10**6)
        print(
            f"A million blocks: {rate:,.0f} a second; MB early, after a pause and at the end:",
            *map(round, memory),
        )


if __name__ == "__main__":
    main()
