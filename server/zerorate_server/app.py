"""The Flower `ServerApp`: it runs one job, on any `Grid`."""

import math
from pathlib import Path

from flwr.app import Context, RecordDict
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.serverapp import Grid, ServerApp

from zerorate.errors import InputError, listing
from zerorate.estimation.design import Estimator
from zerorate.report import Report, merged
from zerorate.storage import write_atomically
from zerorate.studies.schema import EstimationStudy
from zerorate_server.job import JOB_KEY, Job
from zerorate_server.store import Design, StoredDesign, load_design, save_design
from zerorate_server.strategies import STRATEGIES

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    job = Job.model_validate_json(Path(str(context.run_config[JOB_KEY])).read_bytes())
    job.save_report(_design(grid, job) if job.phase == "design" else _infer(grid, job))


def execute(grid: Grid, job: Job) -> None:
    """Run the app in this process, as Flower's runtime would in one of its own."""
    path = job.out / "job.json"
    write_atomically(path, job.model_dump_json().encode())
    app(grid, Context(grid.run.run_id, SUPERLINK_NODE_ID, {}, RecordDict(), {JOB_KEY: str(path)}))


def _design(grid: Grid, job: Job) -> Report:
    job.settings.require_fit_for(job.study.task)
    strategy = STRATEGIES[job.study.task](
        grid,
        job.study.senders,
        job.settings.timeout,
        job.table,
        design_bytes=job.settings.design_bytes or math.inf,
    )
    design = strategy.design(job)
    study = job.study if isinstance(job.study, EstimationStudy) and job.study.model.kind != "python" else None
    save_design(job.run, StoredDesign(design, job.settings, study))
    return report_of(design) | strategy.ledger.report()


def _infer(grid: Grid, job: Job) -> Report:
    stored = load_design(job.run)
    design, names = (
        stored.design,
        tuple(name for name in _sent(stored.design) if name not in job.settings.without),
    )
    job.settings.require_fit_for(design.task)
    if absent := [name for name in names if name not in job.study.senders]:
        advice = (
            f"; to predict from the rest, add --without {absent[0]}"
            if design.task in ("classify", "regress")
            else ""
        )
        raise InputError(f"The design needs node {listing(absent)}, which the study lacks{advice}.")
    strategy = STRATEGIES[design.task](grid, names, job.settings.timeout, job.table)
    inference = strategy.infer(job, design, job.settings.over(stored.settings))
    if inference.predictions.width:  # a strategy for single rows has saved them as they came
        job.save_predictions(inference.predictions)
    return merged(_identity(design) | {"notes": strategy.notes}, inference.report) | strategy.ledger.report()


def report_of(design: Design) -> Report:
    return merged(_identity(design), design.report)


def _identity(design: Design) -> Report:
    return {
        "task": design.task,
        "design": design.features.id,
        "dims": design.report.get("dims") or _sent(design),
    }


def _sent(design: Design) -> dict[str, int]:
    own = design.center if isinstance(design, Estimator) else None
    return {name: dims for name, dims in design.features.dims.items() if name != own}
