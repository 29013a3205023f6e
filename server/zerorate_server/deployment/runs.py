"""`design` and `infer` through a running center. The nodes have their own files, and are asked by name."""

import tempfile
from contextlib import closing
from pathlib import Path

from zerorate.errors import FaultKind, InputError, NodeError, NodeFaultError, ZerorateError, suggestion
from zerorate.federation.joint import JOINT_LEARNERS
from zerorate.federation.messages import DEFAULT_TABLE
from zerorate.report import Inference, Report
from zerorate.studies.schema import NodeSection, Source, Study
from zerorate.studies.settings import Settings
from zerorate_server.app import execute
from zerorate_server.deployment.console import Console, NodeView
from zerorate_server.deployment.grid import SECONDS_AWAY, CenterGrid
from zerorate_server.deployment.members import Members
from zerorate_server.job import Job
from zerorate_server.outputs import publish_design, require_writable
from zerorate_server.store import StoredDesign, load_design

_SECONDS_FOR_A_CENTER = SECONDS_AWAY / 2  # to start
_WAYS_TO_KEEP_TO = {
    "most_dims": "lower --dims",
    "fewest_rows": "use larger --rows, and the same batches as before or new rows",
    "most_design_rows": "lower --design-rows, or keep the seed and settings of the earlier design",
    "list_ids": "name the rows in a labels file, or have the table offered as --data NAME=FILE",
}


def design(center: Path, study: Study, settings: Settings, run: Path, table: str | None = None) -> Report:
    require_writable(run)
    if settings.learner in JOINT_LEARNERS:
        raise InputError(
            f"--learner {settings.learner} pools the nodes' rows, so it cannot run --via a center."
        )
    with tempfile.TemporaryDirectory(prefix="zerorate-") as name:
        scratch = Path(name)
        job = Job(
            phase="design",
            study=study.without_truth(),
            settings=settings,
            run=scratch,
            out=scratch,
            table=table or DEFAULT_TABLE,
        )
        report = _execute(center, job) | job.report()
        publish_design(scratch, run, report["design"])
    return report


def infer(
    center: Path,
    run: Path,
    study: Study | None,
    settings: Settings,
    out: Path | None,
    table: str | None = None,
) -> Inference:
    """With no study, on all the rows of the table."""
    if out is not None:
        require_writable(out)
    if settings.trials is not None:
        raise InputError("--trials counts draws from a model, and deployed nodes have their own rows.")
    with tempfile.TemporaryDirectory(prefix="zerorate-") as name:
        job = Job(
            phase="infer",
            study=(study or study_of(load_design(run), table)).without_truth(),
            settings=settings,
            run=run,
            out=Path(name),
            table=table or DEFAULT_TABLE,
        )
        wire, inference = _execute(center, job), job.inference(out)
    return Inference(inference.report | wire, inference.predictions)


def study_of(stored: StoredDesign, table: str | None) -> Study:
    """For inference that was given none."""
    if stored.design.task != "estimate":
        return Study(task=stored.design.task, nodes=dict.fromkeys(stored.design.features.dims, NodeSection()))
    if stored.study is None or stored.study.model.kind == "python":
        raise InputError("An estimate needs its model, which this design does not hold; give the STUDY too.")
    if table is not None and stored.study.center is not None:
        raise InputError(
            f"The center holds a modality itself; give a STUDY that names its file for {table!r}."
        )
    return stored.study


def own_source(study: Study) -> Source | None:
    """The table of the modality that the center holds itself."""
    if (own := study.center) is not None and study.nodes.get(own, NodeSection()).data is None:
        raise InputError(
            f"The center holds {own!r} itself, so the study needs its file, as nodes.{own}.data."
        )
    return None if own is None else study.nodes[own].source()


def open_console(center: Path, timeout: float) -> Console:
    Members.load(center)
    return Console(center, min(timeout, _SECONDS_FOR_A_CENTER))


def _execute(center: Path, job: Job) -> Report:
    job = job.model_copy(update={"own": own_source(job.study)})
    with closing(open_console(center, job.settings.timeout)) as console:
        grid = CenterGrid(console, job.settings.timeout)
        try:
            execute(grid, job)
        except NodeFaultError as fault:
            raise explained(fault, grid.view.nodes, job.table) from None
        return {"wire_bytes": grid.wire_bytes()}


def explained(fault: NodeFaultError, nodes: list[NodeView], table: str) -> ZerorateError:
    """The details stay with the node's operator, so say what the center's can do."""
    node, entry = f"Node {fault.node!r}", f"entry {fault.reference} in its faults.jsonl"
    match fault.kind:
        case FaultKind.POLICY:
            way = _WAYS_TO_KEEP_TO.get(fault.limit.partition(" ")[0])
            advice = f"{way}, or ask its operator" if way else "ask its operator"
            return InputError(f"{node} refused, by its policy ({fault.limit}); {advice}, who has {entry}.")
        case FaultKind.TABLE:
            offered = [name for n in nodes if n.name == fault.node and n.profile for name in n.profile.tables]
            advice = suggestion(table, offered) if offered else "its operator offers one with --data."
            return InputError(f"{node} offers no table {table!r}; {advice}")
        case FaultKind.STATE:
            return InputError(f"{node} does not hold this design; design again --via this center ({entry}).")
        case FaultKind.DATA | FaultKind.FILE:
            return InputError(
                f"{node} cannot use its table for this; its operator has the cause, as {entry}."
            )
    return NodeError(f"{node} failed ({fault.kind}); its operator has the cause, as {entry}.")
