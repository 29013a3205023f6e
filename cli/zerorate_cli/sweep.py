"""The command `sweep`, whose flags are lists."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from zerorate_cli import options as o

_LISTS = ("dims", "bits", "rows", "design_bytes", "total_bits", "learner", "methods")


def _list(help: str) -> Any:
    return Option(metavar="A,B,…", help=help, rich_help_panel="Settings to cross; with none, a default grid")


def sweep(
    study: o.StudyName,
    out: Annotated[Path, Option(help="Gets points.csv, report.html and figures. A sweep resumes from it.")],
    task: o.Task = None,
    null: o.Null = None,
    dims: Annotated[list[str] | None, _list("Numbers that a node sends.")] = None,
    bits: Annotated[list[str] | None, _list("Bits for each number.")] = None,
    rows: Annotated[list[str] | None, _list("Rows for one decision or estimate.")] = None,
    design_bytes: Annotated[list[str] | None, _list("Budgets for the design, such as 5kB,20kB.")] = None,
    total_bits: Annotated[list[str] | None, _list("Bits for one row, shared out among the nodes.")] = None,
    learner: Annotated[list[str] | None, _list("zerorate's learners.")] = None,
    methods: Annotated[list[str] | None, Option(metavar="A,B,…", help="Default: all that apply.")] = None,
    seeds: Annotated[int | None, Option(help="How many seeds, from --seed on. Default: 3.")] = None,
    seed: o.Seed = None,
    trials: Annotated[
        int | None, Option(help="Draws from a model. Default: 2,000; to estimate, 400.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Measure communication against accuracy, beside the baselines."""
    flags = locals()
    given = {
        key: [_typed(word) for text in flags[key] for word in text.split(",")] for key in _LISTS if flags[key]
    }
    given |= {key: flags[key] for key in ("seeds", "trials") if flags[key] is not None}
    from zerorate.studies.loading import from_flags, load_study, make_settings
    from zerorate.studies.schema import SweepSection
    from zerorate_simulations.examples import locate
    from zerorate_simulations.processes import warm_up

    loaded = load_study(locate(study), task, null)
    grid, first = from_flags(SweepSection, loaded.sweep.model_dump() | given), make_settings(seed=seed).seed
    warm_up("zerorate_simulations.sweep.run")
    from zerorate_cli.terminal import progress, show, typed_command
    from zerorate_simulations.sweep import run
    from zerorate_simulations.sweep.findings import MEASURES, summary

    with progress():
        report = run.sweep(loaded, grid, out, first, typed_command())
    parts = [report["answer"], summary(report["points"], MEASURES[loaded.task]), *report["sentences"]]
    show(
        report,
        json,
        f"Every point is in {out / run.POINTS}, and the figures in {out / 'report.html'}.",
        parts,
    )


def _typed(word: str) -> int | str:
    return int(word) if word.strip().isdecimal() else word.strip()
