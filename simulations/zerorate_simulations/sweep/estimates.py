"""Estimation: the risk in trials on drawn rows, or by the standard errors on a study's own."""

import math
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from zerorate.estimation.catalogue import build_family
from zerorate.estimation.design import Estimator, design_estimator
from zerorate.estimation.family import Family
from zerorate.estimation.features import FeatureSet, choose_features
from zerorate.estimation.inference import estimate_rows, estimate_trials
from zerorate.estimation.risk import risk_of
from zerorate.federation.means import FLOAT_BITS
from zerorate.federation.memory import WithOwnModality
from zerorate.federation.nodes import Nodes
from zerorate.models.bases import Indicators
from zerorate.report import Inference
from zerorate.studies.schema import EstimationStudy
from zerorate.studies.settings import FeatureRule, Settings
from zerorate.tables.ids import Ids
from zerorate.tables.roster import Roster
from zerorate.tables.table import Table
from zerorate_simulations.report.details import details_of
from zerorate_simulations.rows import drawn_frames
from zerorate_simulations.sweep.bench import Bench
from zerorate_simulations.sweep.counted import Cost, CountedNodes
from zerorate_simulations.sweep.grid import DIMS, crossed
from zerorate_simulations.sweep.laws import row_bits
from zerorate_simulations.sweep.points import Options, Pieces, Point
from zerorate_simulations.trials import DEFAULT_ROWS, run_trials

_BITS = (8, 5, 6)
_TRIALS = 400


@cache
def _family(bench: Bench) -> Family:
    return build_family(bench.study, bench.seed)


def _sizes(bench: Bench) -> tuple[int, ...]:
    return bench.grid.rows or (() if bench.study.has_files else (DEFAULT_ROWS,))


def _grid(bench: Bench, rule: FeatureRule | None) -> Pieces:
    grid, enough = bench.grid, len(_family(bench).roles.parameters)
    dims = grid.dims or (enough, *(count for count in DIMS if count < enough))
    bits = grid.bits or ((None, 8, 12) if bench.study.has_files else _BITS)
    for index, options in enumerate(crossed(dims=dims, bits=bits, rows=_sizes(bench))):
        detailed = index == 0 and rule is None
        yield options | {"details": detailed}, partial(_measured, bench, rule, options, detailed=detailed)


def zerorate(bench: Bench) -> Pieces:
    return _grid(bench, None)


def singular_vectors(bench: Bench) -> Pieces:
    return _grid(bench, "singular-vectors")


def types(bench: Bench) -> Pieces:
    family = _family(bench)
    if all(isinstance(basis, Indicators) for basis in family.bases(family.starts()[0]).values()):
        for options in crossed(rows=_sizes(bench)):
            yield options, partial(_measured, bench, "types", options)


def pooled(bench: Bench) -> Pieces:
    for options in crossed(rows=_sizes(bench)):
        yield options, partial(_bound, bench, options, alone=False)


def best_node(bench: Bench) -> Pieces:
    for options in crossed(rows=_sizes(bench)):
        yield options, partial(_bound, bench, options, alone=True)


def _bound(bench: Bench, options: Options, *, alone: bool) -> Iterator[Point]:
    """The Cramér–Rao bound: of whole rows, or of the center with the means of one node."""
    family, theta = _family(bench), _reference(bench)
    roles, full = family.roles, choose_features(family, theta, {}, None, bench.seed)
    if alone:
        risks = {}
        for name in roles.senders:
            mixing = {k: own if k in (name, roles.center) else own[:, :0] for k, own in full.mixing.items()}
            risks[name] = risk_of(FeatureSet(full.bases, mixing).local(family, theta), roles.weights)
        best = min(risks, key=risks.__getitem__)
        risk, bits = risks[best], FLOAT_BITS * full.mixing[best].shape[1]
    else:
        local, best = full.local(family, theta), ""
        rows = options.get("rows") or _roster(bench).ids.count
        risk = risk_of(local, roles.weights, local.information)
        bits = rows * row_bits({name: full.bases[name] for name in roles.senders})
    if risk < math.inf:
        yield Point(options, risk, 0, bits, bits / 8, stated=risk, chosen=best)


def _reference(bench: Bench) -> np.ndarray:
    """The θ at which theory is asked: the truth, or for a study's own rows the design's estimate."""
    assert isinstance(bench.study, EstimationStudy)
    if bench.study.has_files:
        return _designed(bench, None, None, None)[0].theta
    return _family(bench).point(bench.study.model.theta)


def _roster(bench: Bench) -> Roster:
    first = bench.study.center or bench.study.node_names[0]
    return bench.roster if bench.study.labels else Roster(bench.nodes.tables[first].ids)


@cache
def _tables(bench: Bench, count: int, pilot: bool) -> dict[str, Table]:
    if bench.study.has_files:
        return bench.nodes.tables
    drawn = drawn_frames(bench.study, (count,), bench.seed, pilot)
    return {name: Table.from_values(name, frame) for name, frame in drawn.items()}


def _with_rows(bench: Bench, nodes: CountedNodes, count: int, *, pilot: bool) -> Nodes:
    nodes.tables, center = _tables(bench, count, pilot), bench.study.center
    return nodes if center is None else WithOwnModality(nodes, center, nodes.tables[center])


@cache
def _designed(
    bench: Bench, rule: FeatureRule | None, dims: int | None, rows: int | None
) -> tuple[Estimator, CountedNodes, Cost]:
    nodes, settings = CountedNodes(bench.study.senders), Settings(seed=bench.seed, features=rule, dims=dims)
    roster = _roster(bench) if bench.study.has_files else Roster(Ids(rows or 0))
    parties = _with_rows(bench, nodes, rows or 0, pilot=True)
    with nodes.counting(designing=True) as cost:
        design = design_estimator(parties, _family(bench), roster, settings.budgets(bench.study), settings)
    return design, nodes, cost


def _measured(
    bench: Bench, rule: FeatureRule | None, options: Options, *, detailed: bool = False
) -> Iterator[Point]:
    family, files = _family(bench), bench.study.has_files
    design, nodes, designing = _designed(bench, rule, options.get("dims"), None if files else options["rows"])
    settings = Settings(seed=bench.seed, features=rule, trials=bench.grid.trials or _TRIALS, **options)

    def infer_on(streams: tuple[int, ...], settings: Settings) -> Inference:
        return estimate_trials(
            _with_rows(bench, nodes, streams[0], pilot=False), family, design, streams[0], settings
        )

    with nodes.counting(designing=False) as inferring:
        if files:
            inference = estimate_rows(
                _with_rows(bench, nodes, 0, pilot=False), family, design, _roster(bench), settings
            )
        else:
            inference = run_trials(bench.study, design, settings, infer_on)
    report, weights = inference.report, family.roles.weights
    by_errors = report["rows"] * float(weights @ np.square(report["standard_errors"]))
    yield Point(
        options,
        report.get("observed_risk", by_errors),
        designing.ledger.total("design"),
        report["bits_per_decision"],
        inferring.ledger.total("inference") / report["decisions"],
        stated=risk_of(design.chosen.local(family, _reference(bench)), weights),
        design_seconds=designing.seconds,
        design_rounds=designing.ledger.rounds,
        details=details_of(design, inference) if detailed else {},
    )
