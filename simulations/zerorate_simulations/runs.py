"""`design`, `infer` and `simulate`, with one process for each node."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from zerorate.classification.design import Classifier
from zerorate.errors import InputError, listing
from zerorate.models.catalogue import build_model
from zerorate.models.table import TableModel
from zerorate.progress import announce
from zerorate.report import Inference, Report, merged
from zerorate.studies.schema import Settings, Study
from zerorate_protocol.ledger import Ledger
from zerorate_server.store import load_design
from zerorate_simulations import trials
from zerorate_simulations.baselines import best_accuracies, score_columns
from zerorate_simulations.federation import LocalFederation, local_federation
from zerorate_simulations.outputs import publish_design, require_writable, write_predictions
from zerorate_simulations.processes import in_background
from zerorate_simulations.rows import draw_rows, list_rows


def design(study: Study, settings: Settings, run: Path, *, restart: bool = False) -> Report:
    require_writable(run)
    with local_federation(study, restart=restart) as federation:
        report = federation.execute("design", settings).report()
        publish_design(federation.run, run)
    return report


def infer(
    run: Path, study: Study, settings: Settings, out: Path | None, *, restart: bool = False
) -> Inference:
    if out is not None:
        require_writable(out)
    with local_federation(study, run, restart=restart) as federation:
        inference = _infer(federation, settings, draw_by_class=False)
    if out is not None:
        write_predictions(inference.predictions, out)
    return inference


def simulate(study: Study, settings: Settings, out: Path | None = None) -> Inference:
    """Design, inference and scoring, beside the best single node and the pooled result."""
    if out is not None:
        require_writable(out)
    with local_federation(study) as federation:
        designed = federation.execute("design", settings).report()
        with _baselines(study, settings, designed) as baselines:
            inference = _infer(federation, settings, draw_by_class=True)
            report = merged(merged(designed, inference.report), baselines())
        if out is not None:
            publish_design(federation.run, out)
            write_predictions(inference.predictions, out)
    ledger = Ledger()
    ledger.add(designed)
    ledger.add(inference.report)
    return Inference(report | ledger.report(), inference.predictions)


def _infer(federation: LocalFederation, settings: Settings, *, draw_by_class: bool) -> Inference:
    study = federation.study
    if not study.has_files:
        return _run_trials(federation, settings)
    if settings.trials is not None:
        raise InputError("--trials counts draws from a model, and this study has its own rows; leave it out.")
    if study.labels is not None:
        return federation.execute("infer", settings, draw_by_class=draw_by_class).inference()
    needed = load_design(federation.run).design.features.dims
    first = next((name for name in study.node_names if name in needed), study.node_names[0])
    with in_background(list_rows, study.nodes[first].source(), federation.scratch) as rows:
        return federation.execute("infer", settings, rows=rows()).inference()


def _run_trials(federation: LocalFederation, settings: Settings) -> Inference:
    stored, model = load_design(federation.run), build_model(federation.study, settings.seed)
    made, effective = stored.design, settings.over(stored.settings)
    effective.require_fit_for(made.task)
    names = made.classes if isinstance(made, Classifier) else made.hypotheses
    if names != model.hypotheses:
        raise InputError(
            f"The design is for {listing(names)}, and the study draws {listing(model.hypotheses)}."
        )
    if isinstance(made, Classifier):
        streams = trials.classification_streams(model.priors, effective)
    else:
        streams = trials.testing_streams(made.plan_for(effective), len(names), effective)
    announce(f"Drawing {sum(streams):,} rows")
    with in_background(draw_rows, federation.study, streams, effective.seed, federation.scratch) as drawn:
        drawn()
    inference = federation.execute("infer", settings, streams=streams).inference()
    if isinstance(made, Classifier):
        return trials.score_classified(inference, made, streams)
    return trials.score_tested(inference, made, effective)


@contextmanager
def _baselines(study: Study, settings: Settings, designed: Report) -> Iterator[Callable[[], Report]]:
    """The best node is chosen on held-out training rows. A model's test has exponents in their place."""
    if study.model is not None:
        model = build_model(study) if study.task == "classify" else None
        yield lambda: best_accuracies(model) if isinstance(model, TableModel) else {}
        return
    alone = designed["single_node_held_out_accuracies"]
    best, common = max(alone, key=alone.get), designed["alignment"]["rows"]
    settings = settings.model_copy(update={"rows": designed.get("rows"), "bits": None})
    with ExitStack() as stack:
        waiting = {
            key: stack.enter_context(in_background(score_columns, study, names, settings, common))
            for key, names in (("pooled", study.node_names), ("best_node", (best,)))
        }

        def collect() -> Report:
            announce("Scoring the baselines: all columns pooled, and the best single node")
            report: Report = {"best_node": best}
            for key, result in waiting.items():
                report = merged(
                    report,
                    {name if name == "notes" else f"{key}_{name}": value for name, value in result().items()},
                )
            return report

        yield collect
