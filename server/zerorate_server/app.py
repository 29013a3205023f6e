"""The Flower `ServerApp`: it runs one job, on any `Grid`."""

from pathlib import Path

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from zerorate.errors import InputError, listing
from zerorate.estimation.design import Estimator
from zerorate.report import Report, merged
from zerorate_server.job import JOB_KEY, Job
from zerorate_server.store import Design, StoredDesign, load_design, save_design
from zerorate_server.strategies import STRATEGIES

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    job = Job.model_validate_json(Path(str(context.run_config[JOB_KEY])).read_bytes())
    job.save_report(_design(grid, job) if job.phase == "design" else _infer(grid, job))


def _design(grid: Grid, job: Job) -> Report:
    job.settings.require_fit_for(job.study.task)
    strategy = STRATEGIES[job.study.task](grid, job.study.senders, job.settings.timeout, designing=True)
    design = strategy.design(job)
    save_design(job.run, StoredDesign(design, job.settings))
    return merged(_identity(design), design.report) | strategy.ledger.report()


def _infer(grid: Grid, job: Job) -> Report:
    stored = load_design(job.run)
    design, names = stored.design, tuple(_sent(stored.design))
    job.settings.require_fit_for(design.task)
    if absent := [name for name in names if name not in job.study.senders]:
        raise InputError(f"The design needs node {listing(absent)}, which the study lacks.")
    strategy = STRATEGIES[design.task](grid, names, job.settings.timeout)
    inference = strategy.infer(job, design, job.settings.over(stored.settings))
    job.save_predictions(inference.predictions)
    return merged(_identity(design), inference.report) | strategy.ledger.report()


def _identity(design: Design) -> Report:
    return {"task": design.task, "design": design.features.id, "dims": _sent(design)}


def _sent(design: Design) -> dict[str, int]:
    own = design.center if isinstance(design, Estimator) else None
    return {name: dims for name, dims in design.features.dims.items() if name != own}
