"""Tests and classifiers of a known law. Their errors are computed, and checked by trials."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.linalg import block_diag

from zerorate.arrays import Matrix
from zerorate.capacity import require_within
from zerorate.classification.design import Classifier, design_from_table
from zerorate.classification.inference import predict
from zerorate.errors import InputError
from zerorate.federation.features import install
from zerorate.models.bases import Basis, Indicators
from zerorate.models.catalogue import build_model
from zerorate.models.columns import Dense
from zerorate.models.gaussian import GaussianModel
from zerorate.models.model import Model
from zerorate.models.rows import RowLaw
from zerorate.models.table import TableModel
from zerorate.report import Inference
from zerorate.studies.loading import make_settings
from zerorate.studies.settings import Settings, bits_of
from zerorate.tables.ids import Ids
from zerorate.tables.roster import Roster
from zerorate.tables.table import Table
from zerorate.testing.binary import solve_binary
from zerorate.testing.design import Tester, design_from_model
from zerorate.testing.exponents import exponent_of_nodes, summed_ratios_exponent
from zerorate.testing.inference import decide_streams
from zerorate.testing.known import KnownLaws
from zerorate.testing.margins import Margins
from zerorate.testing.pairs import ModelFeatures, Pairs, design_features, solve_pairs
from zerorate_simulations.report.details import details_of
from zerorate_simulations.rows import drawn_frames
from zerorate_simulations.sweep.bench import RAW_BITS, Bench
from zerorate_simulations.sweep.counted import CountedNodes
from zerorate_simulations.sweep.grid import BITS, DIMS, crossed
from zerorate_simulations.sweep.points import Options, Pieces, Point
from zerorate_simulations.trials import run_trials

_DECAYS = (4, 1, 2, 8)  # rows × exponent, for the default batch sizes
_MOST_DEFAULT_ROWS = 2000
_MOST_CELLS_FOR_TYPES = 256

_Design = Callable[[CountedNodes, Model, Settings], Tester | Classifier]


@cache
def _model(bench: Bench) -> Model:
    model = build_model(bench.study, bench.seed)
    if bench.study.task != "test" and not isinstance(model, TableModel):
        raise InputError('Only a table can be classified from its law; use task = "test" with --rows 1.')
    return model


def _sizes(bench: Bench) -> tuple[int, ...]:
    if bench.study.task != "test" or bench.grid.rows:
        return bench.grid.rows
    exponent = design_features(build_model(bench.study), {}, Settings()).pairs.exponent or math.inf
    sizes = (float(f"{min(decay / exponent, _MOST_DEFAULT_ROWS):.1g}") for decay in _DECAYS)
    return tuple(dict.fromkeys(max(round(size), 1) for size in sizes))


def zerorate(bench: Bench) -> Pieces:
    def design(nodes: CountedNodes, model: Model, settings: Settings) -> Tester | Classifier:
        budgets = settings.budgets(bench.study)
        if bench.study.task == "test":
            return design_from_model(nodes, model, budgets, settings)
        assert isinstance(model, TableModel)
        return design_from_table(nodes, model, budgets, settings)

    grid, enough = bench.grid, len(_model(bench).hypotheses) - 1
    dims: list[int | None] = [*grid.dims] or [None, *(count for count in DIMS if count < enough)]
    for index, options in enumerate(
        crossed(dims=dims, bits=grid.bits or (*BITS[::-1], 1), rows=_sizes(bench))
    ):
        yield (
            options | {"details": index == 0},
            partial(_measured, bench, design, options, detailed=index == 0),
        )


def types(bench: Bench) -> Pieces:
    """The type of a single row is the row, which `pooled` has."""
    model = _model(bench)
    if isinstance(model, TableModel) and bench.study.task == "test":
        for options in crossed(rows=_sizes(bench)):
            yield options, partial(_measured, bench, _by_types, options)


def _by_types(nodes: CountedNodes, model: Model, settings: Settings) -> Tester:
    assert isinstance(model, TableModel)
    require_within(
        model.tables[0].size, _MOST_CELLS_FOR_TYPES, "The table has {} cells", "each type takes a solution"
    )
    return design_from_model(nodes, model, {}, settings.model_copy(update={"rule": "types"}))


def summed_ratios(bench: Bench) -> Pieces:
    for options in crossed(bits=bench.grid.bits or BITS, rows=_sizes(bench)):
        yield options, partial(_measured, bench, partial(_by_own_ratios, bench, _model(bench).nodes), options)


def best_node(bench: Bench) -> Pieces:
    """It decides alone, and sends its decision."""

    def point(options: Options) -> Iterator[Point]:
        model = _model(bench)
        best = max(model.nodes, key=lambda name: exponent_of_nodes(model, [name]))
        (found,) = _measured(bench, partial(_by_own_ratios, bench, (best,)), options)
        bits = (len(model.hypotheses) - 1).bit_length()
        exponent = exponent_of_nodes(model, [best]) if bench.study.task == "test" else None
        yield replace(found, bits_per_decision=bits, decision_bytes=bits / 8, exponent=exponent, chosen=best)

    for options in crossed(rows=_sizes(bench)):
        yield options, partial(point, options)


def _by_own_ratios(
    bench: Bench, names: tuple[str, ...], nodes: CountedNodes, model: Model, settings: Settings
) -> Tester:
    """Each node sends its own log-likelihood ratios against H0, and the center adds them."""
    count, mixing = len(model.hypotheses), {}
    for name in names:
        own = model.laws_of([name])[0]
        ratios = [solve_binary(own[0], law, ridge=model.ridge) for law in own[1:]]
        mixing[name] = np.column_stack(
            [r.coefficients + r.offset * model.bases[name].constant for r in ratios]
        )
    laws = [law.project(block_diag(*mixing.values())) for law in model.laws_of(names)[1]]
    margins = Margins.of_scores(np.tile(np.eye(count)[1:], (len(names), 1)), np.zeros(count))
    pairs = Pairs(margins, np.zeros((count, count)), np.ones((count, count)), np.full(count, 0.5))
    known = KnownLaws.of(model, ModelFeatures(mixing, laws, pairs, None))
    bits = {name: own for name, own in bits_of(settings.budgets(bench.study)).items() if settings.bits}
    summary = {"exponent": summed_ratios_exponent(model)} if count == 2 and names == model.nodes else {}
    features = install(nodes, mixing, {name: model.bases[name] for name in names})
    return Tester(features, known, True, bits, settings, known.plan(settings, bits), None, summary)


def pooled(bench: Bench) -> Pieces:
    if isinstance(_model(bench), TableModel | GaussianModel):
        for options in crossed(rows=_sizes(bench)):
            yield options, partial(_pooled, bench, options)


def _pooled(bench: Bench, options: Options) -> Iterator[Point]:
    model, rows = _model(bench), options.get("rows", 1)
    if isinstance(model, GaussianModel):
        whole: Model = replace(model, nodes=("pooled",), variables={"pooled": slice(0, model.means.shape[1])})
        features = design_features(whole, {}, Settings())
    else:
        assert isinstance(model, TableModel)
        tables = model.marginals(None)
        logs: Matrix = np.log(np.maximum(tables, 1e-12 * tables[tables > 0].min())).T
        laws = [RowLaw(Dense(logs[:, 1:] - logs[:, :1]), table) for table in tables]
        features = ModelFeatures({"pooled": np.eye(laws[0].width)}, list(laws), solve_pairs(laws, laws), None)
    plan = KnownLaws.of(model, features).plan(Settings(rows=rows, seed=bench.seed), {})
    score, bits = _score(bench, model, plan.report["stated_errors"]), rows * row_bits(model.bases)
    exponent = features.pairs.exponent if bench.study.task == "test" else None
    yield Point(options, score, 0, bits, bits / 8, stated=score, exponent=exponent)


def row_bits(bases: Mapping[str, Basis]) -> int:
    """Of one whole row: a symbol by its number, and a variable in single precision."""
    return sum(
        (basis.symbols - 1).bit_length() if isinstance(basis, Indicators) else RAW_BITS * basis.variables
        for basis in bases.values()
    )


def _score(bench: Bench, model: Model, errors: list[float]) -> float:
    error = float(model.priors @ errors)
    return error if bench.study.task == "test" else 1 - error


def _measured(bench: Bench, design: _Design, options: Options, *, detailed: bool = False) -> Iterator[Point]:
    model, nodes = _model(bench), CountedNodes(_model(bench).nodes)
    with nodes.counting(designing=True) as designing:
        made = design(
            nodes, model, make_settings(seed=bench.seed, trials=bench.grid.trials, **{"rows": 1} | options)
        )

    def infer_on(streams: tuple[int, ...], settings: Settings) -> Inference:
        drawn = drawn_frames(bench.study, streams, bench.seed, pilot=False)
        nodes.tables = {name: Table.from_values(name, frame) for name, frame in drawn.items()}
        if isinstance(made, Classifier):
            return predict(nodes, made, Roster(Ids(sum(streams))), settings)
        return decide_streams(nodes, made, streams, settings)

    settings = (
        made.settings if isinstance(made, Tester) else Settings(seed=bench.seed, trials=bench.grid.trials)
    )
    with nodes.counting(designing=False) as inferring:
        inference = run_trials(bench.study, made, settings, infer_on)
    report = inference.report
    if isinstance(made, Classifier):
        score, observed = report["stated_accuracy"], report["accuracy"]
    else:
        score, observed = (_score(bench, model, report[key]) for key in ("stated_errors", "errors"))
    yield Point(
        options,
        score,
        designing.ledger.total("design"),
        report["bits_per_decision"],
        inferring.ledger.total("inference") / report["decisions"],
        stated=score,
        observed=observed,
        exponent=made.report.get("exponent") if bench.study.task == "test" else None,
        design_seconds=designing.seconds,
        design_rounds=designing.ledger.rounds,
        details=details_of(made, inference) if detailed else {},
    )
