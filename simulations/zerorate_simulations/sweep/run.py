"""`sweep`: measure every method at every setting and seed, then write the points and the report."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from zerorate.errors import InputError, suggestion
from zerorate.linalg import one_thread
from zerorate.progress import announce
from zerorate.report import Report
from zerorate.studies.schema import Study, SweepSection
from zerorate.studies.settings import Settings
from zerorate_server.outputs import require_writable, write_table
from zerorate_simulations.processes import in_parallel
from zerorate_simulations.report.page import write_sweep_report
from zerorate_simulations.sweep import journal
from zerorate_simulations.sweep.bench import Bench
from zerorate_simulations.sweep.findings import MEASURES, OURS, findings
from zerorate_simulations.sweep.journal import Journal, Outcome
from zerorate_simulations.sweep.methods import methods_for
from zerorate_simulations.sweep.points import Options, Point, averaged

POINTS = "points.csv"

_Finished = tuple[str, int, int, Options, Outcome, bool]  # method, seed, place, options, outcome, whether new


def sweep(study: Study, grid: SweepSection, out: Path, seed: int = 0, command: str = "") -> Report:
    """`command` is shown in the report, as the way to reproduce it."""
    require_writable(out)
    _require_fit(study, grid)
    groups, notes = _chosen(study, grid)
    log, seeds = Journal.of(study, grid.trials, out), range(seed, seed + grid.seeds)
    finished: list[_Finished] = []
    for piece in in_parallel(_measure, [(study, grid, own, group, log) for group in groups for own in seeds]):
        finished.append(piece)
        if piece[-1]:
            shown = ", ".join(
                f"{k} {v}" for k, v in piece[3].items() if isinstance(v, int | str) and k != "details"
            )
            announce(f"Seed {piece[1]}: {piece[0]} {shown}".strip())
    if reused := sum(not piece[-1] for piece in finished):
        announce(f"{reused} of {len(finished)} pieces were already in {out}")
    order = [method for group in groups for method in group]
    finished.sort(key=lambda piece: (order.index(piece[0]), *piece[1:3]))
    measured = [(piece[0], point) for piece in finished for point in piece[4].points]
    refusals = dict.fromkeys(
        f"A point of {piece[0]} was left out: {piece[4].refusal}" for piece in finished if piece[4].refusal
    )
    if OURS in order and not any(method == OURS for method, _ in measured):
        raise InputError(next(piece[4].refusal for piece in finished if piece[0] == OURS))
    if not measured:
        raise InputError(next(iter(refusals), "None of these methods applies to this study."))
    measure = MEASURES[study.task]
    points = _without_repeats(averaged(measured, measure.bounds))
    report = {"task": study.task, "measure": measure.name, "seeds": list(seeds)} | findings(points, measure)
    report |= {"points": points, "notes": [*notes, *refusals]}
    announce("Writing the report")
    write_table([pl.DataFrame(points, infer_schema_length=None)], out / POINTS)
    write_sweep_report(
        report, next((point.details for _, point in measured if point.details), {}), command, out
    )
    return report


def _require_fit(study: Study, grid: SweepSection) -> None:
    Settings(
        rows=max(grid.rows, default=None), total_bits=max(grid.total_bits, default=None)
    ).require_fit_for(study.task)
    if study.model is not None and (grid.design_bytes or grid.total_bits or grid.learner):
        raise InputError(
            "A model's design learns from no rows, so its sweep takes --dims, --bits and --rows only."
        )
    if study.model is None and grid.trials:
        raise InputError("--trials counts draws from a model, and this study has its own rows; leave it out.")
    if any(name.startswith("joint") for name in grid.learner):
        raise InputError("A joint learner pools the design rows, so it has no design bytes to sweep.")


def _chosen(study: Study, grid: SweepSection) -> tuple[list[list[str]], list[str]]:
    known = [method for group in methods_for(study) for method in group]
    for method in set(grid.methods) - set(known):
        raise InputError(f"There is no method {method!r} for this study; {suggestion(method, known)}")
    wanted, notes = set(grid.methods or known), []
    if "split-learning" in wanted and find_spec("torch") is None:
        notes.append('Split learning needs PyTorch; install it with pip install "zerorate[torch]".')
        if grid.methods:
            raise InputError(notes[0])
        wanted.remove("split-learning")
    groups = [[method for method in group if method in wanted] for group in methods_for(study)]
    return [group for group in groups if group], notes


def _measure(
    study: Study, grid: SweepSection, seed: int, methods: Sequence[str], log: Journal
) -> Iterator[_Finished]:
    bench, known = Bench(study, grid, seed), {k: v for group in methods_for(study) for k, v in group.items()}
    with one_thread():
        for method in methods:
            for place, (options, run) in enumerate(known[method](bench)):
                path = log.path(method, seed, options)
                if (outcome := journal.read(path)) is not None:
                    yield method, seed, place, options, outcome, False
                    continue
                points: list[Point] = []
                try:
                    points.extend(run())
                    journal.write(path, outcome := Outcome(points))
                except InputError as error:
                    outcome = Outcome(points, str(error))
                yield method, seed, place, options, outcome, True


def _without_repeats(points: list[Report]) -> list[Report]:
    """A training run that has stopped gives the same point at every later step."""
    first: dict[object, Report] = {}
    for point in points:
        first.setdefault(tuple(item for item in point.items() if item[0] != "steps"), point)
    return list(first.values())
