"""`design`, `infer` and `simulate`, with one process for each node."""

from pathlib import Path
from typing import Any

from zerorate.errors import InputError
from zerorate.federation.joint import JOINT_LEARNERS
from zerorate.progress import announce
from zerorate.report import Inference, Report, merged
from zerorate.studies.schema import Study
from zerorate.studies.settings import Settings
from zerorate_protocol.ledger import Ledger
from zerorate_server.job import Job
from zerorate_server.outputs import publish_design, require_writable, write_predictions
from zerorate_server.store import load_design
from zerorate_simulations import trials
from zerorate_simulations.baselines import baselines_of
from zerorate_simulations.federation import LocalFederation, local_federation
from zerorate_simulations.pooled import design_jointly
from zerorate_simulations.processes import in_background
from zerorate_simulations.report.details import details_of
from zerorate_simulations.report.page import write_run_report
from zerorate_simulations.rows import draw_rows


def design(study: Study, settings: Settings, run: Path, *, restart: bool = False) -> Report:
    require_writable(run)
    with local_federation(study, restart=restart) as federation:
        report = _design(federation, settings)
        publish_design(federation.run, run, report["design"])
    return report


def infer(
    run: Path, study: Study, settings: Settings, out: Path | None, *, restart: bool = False
) -> Inference:
    if out is not None:
        require_writable(out)
    study = study.model_copy(
        update={"nodes": {k: v for k, v in study.nodes.items() if k not in settings.without}}
    )
    with local_federation(study, run, restart=restart) as federation:
        if study.has_files:
            return _on_files(federation, settings, draw_by_class=False).inference(out)
        inference = _run_trials(federation, settings)
    if out is not None:
        write_predictions([inference.predictions], out)
    return inference


def simulate(study: Study, settings: Settings, out: Path | None = None, command: str = "") -> Inference:
    """Design, inference and scoring, beside the best single node and the pooled result."""
    if out is not None:
        require_writable(out)
    with local_federation(study) as federation:
        designed = _design(federation, settings)
        if study.has_files:
            inference = _on_files(federation, settings, draw_by_class=True).inference()
        else:
            inference = _run_trials(federation, settings)
        if out is not None:
            publish_design(federation.run, out, designed["design"])
            write_predictions([inference.predictions], out)
    # The nodes have ended by now, so the baselines do not add to their memory.
    report = merged(merged(designed, inference.report), baselines_of(study, settings, designed))
    ledger = Ledger()
    ledger.add(designed)
    ledger.add(inference.report)
    report |= ledger.report()
    if out is not None:
        write_run_report(report, details_of(load_design(out).design, inference), command, out)
    return Inference(report, inference.predictions)


def _design(federation: LocalFederation, settings: Settings) -> Report:
    """Estimation designs at an estimate, so it needs rows: if they are drawn, a batch of their own."""
    study, details, settings = federation.study, {}, settings.model_copy(update={"without": ()})
    settings.require_fit_for(study.task)
    if settings.learner in JOINT_LEARNERS and study.model is None:
        announce("Training the nodes' networks together, on their pooled design rows")
        with in_background(design_jointly, study, settings, federation.run) as designed:
            return designed()
    if study.task == "estimate" and not study.has_files:
        details = _drawn(federation, (settings.rows or trials.DEFAULT_ROWS,), settings, pilot=True)
    return federation.execute("design", settings, **details).report()


def _on_files(federation: LocalFederation, settings: Settings, *, draw_by_class: bool) -> Job:
    if settings.trials is not None:
        raise InputError("--trials counts draws from a model, and this study has its own rows; leave it out.")
    return federation.execute("infer", settings, draw_by_class=draw_by_class)


def _drawn(
    federation: LocalFederation, streams: tuple[int, ...], settings: Settings, *, pilot: bool = False
) -> dict[str, Any]:
    announce(f"Drawing {sum(streams):,} rows")
    with in_background(
        draw_rows, federation.study, streams, settings.seed, federation.scratch, pilot
    ) as drawn:
        drawn()
    return {"streams": streams}


def _run_trials(federation: LocalFederation, settings: Settings) -> Inference:
    stored = load_design(federation.run)

    def infer_on(streams: tuple[int, ...], settings: Settings) -> Inference:
        return federation.execute("infer", settings, **_drawn(federation, streams, settings)).inference()

    return trials.run_trials(federation.study, stored.design, settings.over(stored.settings), infer_on)
