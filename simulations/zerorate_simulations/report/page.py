"""Putting a report together: its sentences, figures and tables, and what reproduces it."""

import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined

from zerorate.report import Report
from zerorate.sections import Section, sections
from zerorate.storage import write_atomically
from zerorate.text import printable
from zerorate_simulations.report import charts
from zerorate_simulations.sweep.findings import (
    MEASURES,
    OURS,
    SCORE_KEYS,
    Measure,
    comparable,
    flags_of,
    summary,
)

REPORT, FIGURES = "report.html", "figures"

_WIDTHS = {"wide": 720, "narrow": 330}
_PACKAGES = ("zerorate", "flwr", "numpy", "scipy", "polars", "lightgbm", "torch")


@dataclass(frozen=True)
class _Figure:
    name: str
    title: str
    caption: str
    chart: Callable[[int], charts.Spec | None]  # for a width


def write_sweep_report(report: Report, details: Report, command: str, out: Path) -> None:
    points, measure = report["points"], MEASURES[report["task"]]
    same = comparable(points)
    batch = f" Batches have {same[0]['rows']:,} rows." if same[0].get("rows") else ""
    spread = (
        f"Lines are each method's best so far, and bars are 95% intervals over {len(report['seeds'])} seeds."
    )
    computed = any(point["observed"] is not None for point in points)
    pairs = [
        {"series": OURS, "stated": point["stated"], "observed": point["observed" if computed else "score"]}
        | {"tip": f"{flags_of(point)}: stated {measure.show(point['stated'])}"}
        for point in points
        if point["method"] == OURS
    ]
    figures = [
        _Figure(
            "bits",
            "Bits for each decision",
            f"The payload of all nodes together. {spread}",
            partial(charts.fronts, points, measure, "bits_per_decision"),
        ),
        _Figure(
            "design",
            "Bytes to design",
            f"Encoded messages, in both directions. A network adds its own framing.{batch}",
            partial(charts.fronts, same, measure, "design_bytes"),
        ),
        _Figure(
            "total",
            "When design has paid for itself",
            "Design and inference together, for each method at the setting that its stated scores pick. "
            "They do not all reach the same score.",
            partial(charts.break_even, same, measure),
        ),
        _theory(pairs, measure, "each setting"),
    ]
    opening = [report["answer"], *report["sentences"]]
    _write(
        opening, [*figures, *_of_design(details)], [summary(points, measure)], report["notes"], command, out
    )


def write_run_report(report: Report, details: Report, command: str, out: Path) -> None:
    measure, parts = MEASURES[report["task"]], list(sections(report))
    key = SCORE_KEYS[report["task"]]
    named = {
        OURS: key,
        f"best node ({report.get('best_node')})": f"best_node_{key}",
        "pooled": f"pooled_{key}",
    }
    scores = {name: report[own] for name, own in named.items() if report.get(own) is not None}
    figures = []
    if len(scores) > 1:
        chart = partial(charts.bars, {measure.name: scores}, measure.name, shares=measure.higher)
        figures.append(_Figure("baselines", "Was federating worth it?", "", chart))
    if report.get("errors") and report.get("stated_errors"):
        triples = list(zip(report["hypotheses"], report["stated_errors"], report["errors"], strict=True))
    else:
        triples = [
            (measure.name, report.get(f"stated_{key}"), report.get(f"observed_{key}", report.get(key)))
        ]
    pairs = [
        {"series": OURS, "stated": stated, "observed": seen}
        | {"tip": printable(f"{name}: stated {measure.show(stated)}, observed {measure.show(seen)}")}
        for name, stated, seen in triples
    ]
    figures += [_theory(pairs, measure, "each hypothesis")] * (len(pairs) > 1)
    opening = next((part for part in parts if isinstance(part, str)), "The design is made.")
    rest = [part for part in parts if part is not opening]
    _write(
        [opening], [*figures, *_of_design(details | {"report": report})], rest, report["notes"], command, out
    )


def _theory(pairs: Sequence[Report], measure: Measure, each: str) -> _Figure:
    caption = f"A point for {each}. Scores are stated by theory, or from held-out training rows."
    chart = partial(charts.stated_against_observed, pairs, measure, f"stated {measure.name}")
    return _Figure("theory", "Stated against observed", caption, chart)


def _of_design(details: Report) -> Iterator[_Figure]:
    if not details:
        return
    report = details["report"]
    if "worth" in report:
        kinds = {"alone": "alone", "lost without it": "lost_without"}
        groups = {
            title: {name: own[key] for name, own in report["worth"].items()} for title, key in kinds.items()
        }
        title = "held-out R²" if report["task"] == "regress" else "held-out accuracy"
        yield _Figure(
            "worth", "What each node is worth", "", partial(charts.bars, groups, title, shares=True)
        )
    elif finite := {k: v for k, v in report.get("single_node_exponents", {}).items() if v < float("inf")}:
        chart = partial(charts.bars, {"alone": finite}, "error exponent alone", shares=False)
        yield _Figure("worth", "What each node is worth", "", chart)
    caption = "Each number's mean by label or, for a model, its coefficients. Orange is above 0."
    caption += "" if details["features"]["whole"] else " Only the first nodes, numbers and rows are shown."
    yield _Figure("features", "The features", caption, partial(charts.features, details["features"]))
    if details["confusion"]:
        order = report.get("classes") or report.get("hypotheses", [])
        chart = partial(charts.confusion, details["confusion"], order)
        yield _Figure("confusion", "What was taken for what", "Shaded by the share of each truth.", chart)


def _write(
    opening: Sequence[str],
    figures: Iterable[_Figure],
    parts: Iterable[Section],
    notes: Sequence[str],
    command: str,
    out: Path,
) -> None:
    drawn = []
    for figure in figures:
        specs = {kind: spec for kind, width in _WIDTHS.items() if (spec := figure.chart(width))}
        svgs = {kind: vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]) for kind, spec in specs.items()}
        if svgs:
            write_atomically(out / FIGURES / f"{figure.name}.svg", svgs["wide"].encode())
            drawn.append((figure, svgs))
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["printable"] = printable
    page = environment.get_template("template.html").render(
        opening=opening, figures=drawn, parts=parts, notes=notes, command=command, versions=dict(_versions())
    )
    write_atomically(out / REPORT, page.encode())


def _versions() -> Iterator[tuple[str, str]]:
    yield "Python", platform.python_version()
    for package in _PACKAGES:
        try:
            yield package, version(package)
        except PackageNotFoundError:
            continue
