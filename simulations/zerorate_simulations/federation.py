"""The center and its nodes on this machine: the Flower apps, with their files in one scratch folder."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from zerorate.errors import FaultKind, InputError, NodeError, NodeFaultError
from zerorate.federation.messages import DEFAULT_TABLE
from zerorate.studies.schema import Source, Study
from zerorate.studies.settings import Settings
from zerorate.tables.files import require_file
from zerorate_client.config import NodeConfig
from zerorate_client.logs import logged_message
from zerorate_server.app import execute
from zerorate_server.job import Job
from zerorate_server.store import NODES, folder_name
from zerorate_simulations.grid import LocalGrid


def drawn_file(scratch: Path, node: str) -> Path:
    return scratch / f"drawn-{folder_name(node)}.arrow"


@dataclass(frozen=True)
class LocalFederation:
    study: Study
    scratch: Path
    run: Path
    configs: Mapping[str, NodeConfig]
    grid: LocalGrid

    def execute(self, phase: Literal["design", "infer"], settings: Settings, **details: Any) -> Job:
        """Run the `ServerApp` once. The user runs the nodes too, so faults are shown from their logs."""
        study, out = self.study.without_truth(), self.scratch / phase
        own = None if study.center is None else _source(study, study.center, self.scratch)
        job = Job(phase=phase, study=study, settings=settings, run=self.run, out=out, own=own, **details)
        try:
            execute(self.grid, job)
        except NodeFaultError as fault:
            details_logged = logged_message(self.configs[fault.node].scratch, fault.reference)
            kind = NodeError if fault.kind == FaultKind.INTERNAL else InputError
            raise kind(f"Node {fault.node!r}: {details_logged}") from None
        return job


@contextmanager
def local_federation(
    study: Study, run: Path | None = None, *, restart: bool = False
) -> Iterator[LocalFederation]:
    """Nodes that hold the design in `run`; with none, a new design is made in the scratch folder."""
    with tempfile.TemporaryDirectory(prefix="zerorate-") as name:
        scratch = Path(name)
        run = scratch / "run" if run is None else run.absolute()
        configs = {node: _config(study, node, run, scratch) for node in study.senders}
        paths = {node: scratch / f"node-{index}.json" for index, node in enumerate(configs)}
        for node, config in configs.items():
            paths[node].write_text(config.model_dump_json(), encoding="utf-8")
        with closing(LocalGrid(paths, restart=restart)) as grid:
            yield LocalFederation(study, scratch, run, configs, grid)


def _source(study: Study, node: str, scratch: Path) -> Source:
    if not study.has_files:
        return Source(data=drawn_file(scratch, node), row_order=True)
    source = study.nodes[node].source()
    require_file(source.data)
    return source


def _config(study: Study, node: str, run: Path, scratch: Path) -> NodeConfig:
    folder, tables = Path(NODES, folder_name(node)), {DEFAULT_TABLE: _source(study, node, scratch)}
    return NodeConfig(
        name=node,
        tables=tables,
        designs=run / folder,
        scratch=scratch / folder,
        learners=study.learners,
        folder=study.folder,
    )
