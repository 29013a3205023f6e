"""The commands. Everything heavy is imported late, so that `--help` is quick."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from zerorate.errors import InputError, ZerorateError
from zerorate_cli import deployment, files
from zerorate_cli import options as o
from zerorate_cli.monitor import monitor
from zerorate_cli.sweep import sweep

if TYPE_CHECKING:
    from zerorate.studies.schema import Study
    from zerorate.studies.settings import Settings

app = Typer(
    help="Test, predict and estimate from a few numbers for each party, on data that is never pooled.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def simulate(
    study: o.StudyName,
    task: o.Task = None,
    dims: o.Dims = None,
    bits: o.Bits = None,
    total_dims: o.TotalDims = None,
    total_bits: o.TotalBits = None,
    learner: o.Learner = None,
    design_bytes: o.DesignBytes = None,
    design_rounds: o.DesignRounds = None,
    design_rows: o.DesignRows = None,
    rows: o.Rows = None,
    rule: o.Rule = None,
    error: o.Error = None,
    false_alarm: o.FalseAlarm = None,
    null: o.Null = None,
    trials: o.Trials = None,
    without: o.Without = None,
    features: o.Features = None,
    estimator: o.Estimator = None,
    blocks: o.Blocks = None,
    seed: o.Seed = None,
    timeout: o.Timeout = None,
    out: Annotated[
        Path | None, Option(help="Keep the design, predictions.csv and report.html in this folder.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Design, infer and score, with one process for each node."""
    loaded, settings = _prepare(locals(), processes=True)
    from zerorate_cli.terminal import progress, show, typed_command
    from zerorate_simulations import runs

    with progress():
        report = runs.simulate(loaded, settings, out, typed_command()).report
    show(report, json, f"The design, predictions.csv and report.html are in {out}." if out else None)


@app.command()
def limits(
    study: o.StudyName,
    task: o.Task = None,
    dims: o.Dims = None,
    bits: o.Bits = None,
    rows: o.Rows = None,
    rule: o.Rule = None,
    error: o.Error = None,
    false_alarm: o.FalseAlarm = None,
    null: o.Null = None,
    features: o.Features = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """What theory allows for a model, with no federation."""
    loaded, settings = _prepare(locals(), processes=False)
    from zerorate.studies.limits import limits_of
    from zerorate_cli.terminal import show

    show(limits_of(loaded, settings), json)


@app.command()
def design(
    study: o.StudyName,
    out: Annotated[Path, Option(metavar="RUN", help="The folder that keeps the design.")],
    via: o.Via = None,
    table: o.Table = None,
    task: o.Task = None,
    dims: o.Dims = None,
    bits: o.Bits = None,
    total_dims: o.TotalDims = None,
    total_bits: o.TotalBits = None,
    learner: o.Learner = None,
    design_bytes: o.DesignBytes = None,
    design_rounds: o.DesignRounds = None,
    design_rows: o.DesignRows = None,
    rows: o.Rows = None,
    rule: o.Rule = None,
    error: o.Error = None,
    false_alarm: o.FalseAlarm = None,
    null: o.Null = None,
    features: o.Features = None,
    estimator: o.Estimator = None,
    blocks: o.Blocks = None,
    seed: o.Seed = None,
    timeout: o.Timeout = None,
    json: o.Json = False,
) -> None:
    """Give each node its feature, and store the design."""
    loaded, settings = _prepare(locals(), processes=via is None)
    from zerorate_cli.terminal import progress, show

    with progress():
        if via is None:
            from zerorate_simulations import runs

            report = runs.design(loaded, settings, out)
        else:
            from zerorate_server.deployment import runs as deployed

            report = deployed.design(via, loaded, settings, out, table)
    show(report, json, f"The design is in {out}.")


@app.command()
def infer(
    run: o.Run,
    out: Annotated[Path, Option(help="The folder for predictions.csv.")],
    study: Annotated[
        str | None, Argument(metavar="[STUDY]", help="With --via, only for labels or a model.")
    ] = None,
    via: o.Via = None,
    table: o.Table = None,
    task: o.Task = None,
    bits: o.Bits = None,
    rows: o.Rows = None,
    rule: o.Rule = None,
    error: o.Error = None,
    false_alarm: o.FalseAlarm = None,
    trials: o.Trials = None,
    without: o.Without = None,
    estimator: o.Estimator = None,
    blocks: o.Blocks = None,
    seed: o.Seed = None,
    timeout: o.Timeout = None,
    json: o.Json = False,
) -> None:
    """Decide on a study's test rows, or on all if it has no labels. Flags default to the design's."""
    if via is None and study is None:
        raise InputError(
            "Give a STUDY to run on this machine, or --via DIR/center to use a deployment's tables."
        )
    loaded, settings = _prepare(locals(), processes=via is None) if study else (None, _settings(locals()))
    from zerorate_cli.terminal import progress, show
    from zerorate_server.store import load_design

    if task is not None and task != (designed := load_design(run).design.task):
        raise InputError(f"The design in {run} is for the task {designed!r}, not {task!r}.")
    with progress():
        if via is not None:
            from zerorate_server.deployment import runs as deployed

            report = deployed.infer(via, run, loaded, settings, out, table).report
        elif loaded is not None:
            from zerorate_simulations import runs

            report = runs.infer(run, loaded, settings, out).report
    show(report, json, f"The decisions are in {out / 'predictions.csv'}.")


app.command()(sweep)
app.command(rich_help_panel="Deployment")(monitor)
app.add_typer(files.app)
app.add_typer(deployment.app)


def _settings(flags: dict[str, Any]) -> "Settings":
    from zerorate.studies.loading import make_settings
    from zerorate.studies.settings import Settings

    return make_settings(**{key: value for key, value in flags.items() if key in Settings.model_fields})


def _prepare(flags: dict[str, Any], *, processes: bool) -> tuple["Study", "Settings"]:
    from zerorate.studies.loading import load_study
    from zerorate_simulations.examples import locate

    settings, remote = _settings(flags), None
    if flags.get("via") is not None:
        from zerorate_server.deployment.members import Members

        remote = list(Members.load(flags["via"]).nodes)
    elif flags.get("table") is not None:
        raise InputError("--table names a table that deployed nodes offer, so it needs --via DIR/center.")
    study = load_study(locate(flags["study"]), flags.get("task"), flags.get("null"), remote)
    if processes:
        from zerorate_simulations.processes import warm_up

        warm_up(*["lightgbm"] * (study.model is None and settings.learner not in ("linear", "kernel")))
    return study, settings


def main() -> None:
    signal.signal(
        signal.SIGTERM, lambda number, _: sys.exit(128 + number)
    )  # so children and files are cleared
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (ZerorateError, OSError) as error:
        from zerorate.text import printable

        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
