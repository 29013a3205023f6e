"""zerorate on labelled rows."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from zerorate.errors import InputError
from zerorate.studies.settings import Settings
from zerorate_simulations.pooled import design_in_memory, infer_in_memory
from zerorate_simulations.report.details import details_of
from zerorate_simulations.sweep.bench import Bench
from zerorate_simulations.sweep.findings import SCORE_KEYS
from zerorate_simulations.sweep.grid import BITS, DIMS, crossed, given_grid, is_given, named
from zerorate_simulations.sweep.points import Options, Pieces, Point

_BUDGETS = tuple(1250 * 2**power for power in range(16, -1, -1))
_MOST_BUDGETS = 5  # the largest that lie under what a design spends with none


def zerorate(bench: Bench) -> Pieces:
    rows = bench.batch_sizes if bench.study.task == "test" else ()
    points = given_grid(bench.grid, rows) if is_given(bench.grid) else _default_grid(bench, rows)
    for index, options in enumerate(points):
        detailed = {"details": True} if index == 0 else {}
        yield options | detailed, partial(_measured, bench, options, detailed=index == 0)
    if not is_given(bench.grid):
        yield {"budgets_under": points[0]}, partial(_within_budgets, bench, points[0])


def _default_grid(bench: Bench, rows: tuple[int, ...]) -> list[Options]:
    """The defaults come first. The totals start at the bits that name a class."""
    enough, nodes = max(len(bench.roster.classes) - 1, 1), len(bench.study.node_names)
    dims, naming, learner = (
        [None, *(count for count in DIMS if count < enough)],
        enough.bit_length(),
        bench.grid.learner,
    )
    if rows:
        return crossed(learner=learner, dims=dims[:1], bits=BITS[::-1], rows=rows) + crossed(
            learner=learner, dims=dims[1:3], bits=BITS[1:2], rows=rows
        ) * (len(dims) > 1)
    totals = sorted({naming * times for times in (1, 2, 3, nodes, 2 * nodes)})
    return crossed(learner=learner, dims=dims, bits=(None, *BITS[:2])) + crossed(
        learner=learner, total_bits=totals
    )


def _within_budgets(bench: Bench, options: Options) -> Iterator[Point]:
    (unlimited,) = _measured(bench, options)
    with suppress(InputError):  # until one is too little for any design
        for budget in [size for size in _BUDGETS if size < unlimited.design_bytes][:_MOST_BUDGETS]:
            yield from _measured(bench, options | {"design_bytes": budget})


def _measured(bench: Bench, options: Options, *, detailed: bool = False) -> Iterator[Point]:
    nodes, study, settings = bench.nodes, bench.study, Settings(seed=bench.seed, **options)
    settings.require_fit_for(study.task)
    with nodes.counting(designing=True) as designing:
        design = design_in_memory(nodes, study, bench.roster, settings.budgets(study), settings, nodes.gather)
    with nodes.counting(designing=False) as inferring:
        inference = infer_in_memory(nodes, design, bench.roster, settings)
    report, measure = inference.report, SCORE_KEYS[study.task]
    bench.decisions(settings.rows or 1)  # it says why, if there is nothing to score
    yield Point(
        named(options),
        report[measure],
        designing.ledger.total("design"),
        report["bits_per_decision"],
        inferring.ledger.total("inference") / report["decisions"],
        stated=report.get(f"stated_{measure}"),
        exponent=design.report.get("exponent"),
        design_seconds=designing.seconds,
        design_rounds=designing.ledger.rounds,
        details=details_of(design, inference) if detailed else {},
    )
