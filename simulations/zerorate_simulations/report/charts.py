"""Figures as Vega-Lite specifications for a given width. Users' names are only ever data in them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from zerorate.report import Report
from zerorate.text import percent, printable, size
from zerorate_simulations.sweep.findings import OURS, Measure, flags_of, front, interval_of, recommended

Spec = dict[str, Any]

_COLOURS = {  # of Okabe and Ito, which people with any common colour blindness tell apart
    OURS: "#d55e00",
    "pooled": "#000000",
    "split-learning, float32": "#0072b2",
    "split-learning, compressed": "#56b4e9",
    "pca": "#009e73",
    "vote": "#cc79a7",
    "summed-ratios": "#e6ab00",
    "best-node": "#8a8a8a",
    "types": "#0072b2",
    "singular-vectors": "#009e73",
}
_BYTES = "datum.value >= 1e9 ? datum.value / 1e9 + ' GB' : datum.value >= 1e6 ? datum.value / 1e6 + ' MB' : "
_BYTES += "datum.value >= 1e3 ? datum.value / 1e3 + ' kB' : datum.value + ' B'"
_TIP = {"description": {"field": "tip"}}


def _series(points: Sequence[Report]) -> dict[str, list[Report]]:
    series: dict[str, list[Report]] = {}
    for point in points:
        form = (
            (", float32" if point["bits"] == 32 else ", compressed")
            if point["method"] == "split-learning"
            else ""
        )
        series.setdefault(point["method"] + form, []).append(point)
    return {name: series[name] for name in sorted(series, key=lambda name: name != OURS)}


def _tip(point: Report, measure: Measure) -> str:
    score = f"{measure.name} {measure.show(point['score'])} ({interval_of(point, measure)})".removesuffix(
        " ()"
    )
    costs = f"{point['bits_per_decision']:,.0f} bits for a decision, {size(point['design_bytes'])} of design"
    return printable(
        "; ".join(filter(None, (point["method"], flags_of(point), point["chosen"], score, costs)))
    )


def _colour(names: Sequence[str], width: int) -> Spec:
    scale = {"domain": list(names), "range": [_COLOURS.get(name, "#7570b3") for name in names]}
    legend = {"title": None, "orient": "bottom", "columns": 4 if width > 500 else 2, "symbolOpacity": 1}
    return {"color": {"field": "series", "type": "nominal", "scale": scale, "legend": legend}}


def _log_axis(field: str, title: str, values: Sequence[float], *, as_bytes: bool = False) -> Spec:
    low, high = min(values) / 1.3, max(values) * 1.3
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if high / low < 300 else (1,)
    ticks = [t for power in powers for step in steps if low <= (t := float(f"{step}e{power}")) <= high]
    axis: Spec = {"values": ticks[:: len(ticks) // 9 + 1]} if len(ticks) > 1 else {}
    axis |= (
        {"labelExpr": _BYTES}
        if as_bytes
        else {"format": "~s" if low >= 0.5 else "~g" if low > 1e-5 else "~e"}
    )
    scale = {"type": "log", "domain": [low, high], "nice": False}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def _score_axis(field: str, title: str, values: Sequence[float], measure: Measure) -> Spec:
    if not measure.higher and min(values) > 0 and max(values) > 8 * min(values):
        return _log_axis(field, title, values)
    axis = {"format": "~%", "tickCount": 6} if measure.higher else {"tickCount": 6}
    scale = {"zero": False, "domain": [min(values), max(values)], "padding": 10, "nice": False}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def _chart(rows: Sequence[Report], width: int, height: int, **parts: Any) -> Spec:
    config = {
        "view": {"stroke": None},
        "axis": {"gridColor": "#ececec", "labelFontSize": 11, "labelLimit": 110},
    }
    size = {"width": width, "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {"data": {"values": list(rows)}, "config": config, "background": "white"} | size | parts


def fronts(points: Sequence[Report], measure: Measure, cost: str, width: int) -> Spec | None:
    """Each method's best score within each cost, with its interval over the seeds."""
    series = _series([point for point in points if point[cost] > 0])
    kept = [(name, point) for name, own in series.items() for point in front(own, cost, measure)]
    if not kept:
        return None
    if measure.higher:  # the first steps of training would squeeze all else into a corner
        ends = [max(point["score"] for point in own) for own in series.values()]
        floor = min(ends) - max(0.5 * (max(ends) - min(ends)), 0.02)
        kept = [(name, point) for name, point in kept if point["score"] >= floor]
    scores = [point["score"] for _, point in kept]
    rows = [
        {"series": name, "cost": point[cost], "score": point["score"], "tip": _tip(point, measure)}
        | {
            end: float(np.clip(point[f"score_{end}"] or point["score"], min(scores), max(scores)))
            for end in ("low", "high")
        }
        for name, point in reversed(kept)
    ]
    title = "design, in protocol bytes" if cost == "design_bytes" else "bits for each decision"
    x = _log_axis("cost", title, [row["cost"] for row in rows], as_bytes=cost == "design_bytes")
    y = _score_axis("score", measure.name, scores, measure)
    thick = {"strokeWidth": {"condition": {"test": f"datum.series == '{OURS}'", "value": 3}, "value": 1.5}}
    layers = [
        {
            "mark": {"type": "rule", "opacity": 0.35, "aria": False},
            "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
        },
        {"mark": {"type": "line", "interpolate": "step-after", "aria": False}, "encoding": {"y": y} | thick},
        {"mark": {"type": "circle", "size": 60, "opacity": 1}, "encoding": {"y": y} | _TIP},
    ]
    return _chart(rows, width, 300, encoding={"x": x} | _colour(list(series), width), layer=layers)


def break_even(points: Sequence[Report], measure: Measure, width: int) -> Spec:
    """All the bytes of each method at the setting that held-out rows pick for it."""
    chosen = {name: recommended(own, measure) for name, own in _series(points).items()}
    rows = [
        {
            "series": name,
            "decisions": count,
            "bytes": total,
            "tip": f"{_tip(point, measure)}; {size(total)} after {count:,.0f} decisions",
        }
        for name, point in reversed(chosen.items())
        for count in np.logspace(0, 7, 29).round().tolist()
        for total in [point["design_bytes"] + count * point["decision_bytes"]]
    ]
    x = _log_axis("decisions", "decisions made", [1, 1e7])
    y = _log_axis("bytes", "protocol bytes in all", [row["bytes"] for row in rows], as_bytes=True)
    layers = [
        {"mark": {"type": "line", "aria": False}},
        {"mark": {"type": "circle", "size": 90, "opacity": 0.01}, "encoding": _TIP},
    ]
    return _chart(rows, width, 300, encoding={"x": x, "y": y} | _colour(list(chosen), width), layer=layers)


def stated_against_observed(pairs: Sequence[Report], measure: Measure, title: str, width: int) -> Spec | None:
    """`pairs` have `series`, `stated`, `observed` and `tip`."""
    rows = [pair for pair in pairs if pair["stated"] and pair["observed"]]
    if not rows:
        return None
    values = [row[key] for row in rows for key in ("stated", "observed")]
    axes = {
        "x": _score_axis("stated", title, values, measure),
        "y": _score_axis("observed", f"observed {measure.name}", values, measure),
    }
    diagonal = {"values": [{"stated": end, "observed": end} for end in (min(values), max(values))]}
    colour = _colour(list(dict.fromkeys(row["series"] for row in rows)), width)
    layers = [
        {"data": diagonal, "mark": {"type": "line", "color": "#999", "strokeDash": [4, 4], "aria": False}},
        {"mark": {"type": "circle", "size": 60, "opacity": 0.8}, "encoding": colour | _TIP},
    ]
    return _chart(rows, min(width, 440), 280, encoding=axes, layer=layers)


def bars(groups: Mapping[str, Mapping[str, float]], title: str, width: int, *, shares: bool) -> Spec:
    """A bar for each name in each group."""
    rows = [
        {
            "name": printable(name),
            "kind": kind,
            "value": value,
            "tip": f"{printable(name)}, {kind}: {percent(value) if shares else f'{value:.4g}'}",
        }
        for kind, own in groups.items()
        for name, value in own.items()
    ]
    legend = {"title": None, "orient": "bottom"} if len(groups) > 1 else None
    encoding = {
        "y": {"field": "name", "type": "nominal", "title": None, "sort": None},
        "yOffset": {"field": "kind", "sort": None},
        "x": {
            "field": "value",
            "type": "quantitative",
            "title": title,
            "axis": {"format": "~%" if shares else "~g", "tickCount": 6},
        },
        "color": {
            "field": "kind",
            "sort": None,
            "scale": {"range": ["#0072b2", "#d55e00"]},
            "legend": legend,
        },
    }
    return _chart(rows, width, min(16 * len(rows) + 30, 1600), mark="bar", encoding=encoding | _TIP)


def features(found: Report, width: int) -> Spec:
    rows = [
        {
            "row": printable(cell["row"]),
            "column": f"{printable(cell['node'])} {cell['number']}",
            "shade": cell["shade"],
        }
        | {
            "tip": printable(
                f"{cell['node']}, number {cell['number']}, {found['rows']} {cell['row']}: {cell['value']:.3g}"
            )
        }
        for cell in found["cells"]
    ]
    colour = {"scale": {"scheme": "blueorange", "domain": [-1, 1]}}
    return _heat(rows, ("node, and number sent", found["rows"]), colour, width, (None, None))


def confusion(cells: Sequence[Report], order: Sequence[str], width: int) -> Spec:
    rows = [
        {
            "row": printable(cell["label"]),
            "column": printable(cell["prediction"]),
            "shade": cell["share"],
            "count": cell["count"],
        }
        | {"tip": printable(f"{cell['label']} taken for {cell['prediction']}: {cell['count']:,}")}
        for cell in cells
    ]
    present = {row[key] for row in rows for key in ("row", "column")}
    names = [name for name in dict.fromkeys([*map(printable, order), *sorted(present)]) if name in present]
    chart = _heat(
        rows, ("decision", "truth"), {"scale": {"scheme": "blues", "domain": [0, 1]}}, width, (names, names)
    )
    if len(names) * 26 + 60 <= width:
        ink = {"condition": {"test": "datum.shade > 0.5", "value": "white"}, "value": "black"}
        text = {"text": {"field": "count"}, "color": ink}
        chart["layer"].append({"mark": {"type": "text", "fontSize": 10, "aria": False}, "encoding": text})
    return chart


def _heat(
    rows: Sequence[Report], titles: tuple[str, str], colour: Spec, width: int, orders: tuple[Any, Any]
) -> Spec:
    columns, lines = (len({row[key] for row in rows}) for key in ("column", "row"))
    axes = {
        channel: {
            "field": field,
            "type": "nominal",
            "title": title,
            "sort": None,
            "axis": {"labelOverlap": True},
        }
        | ({"scale": {"domain": order}} if order else {})
        for channel, field, title, order in zip("xy", ("column", "row"), titles, orders, strict=True)
    }
    cells = {"color": {"field": "shade", "type": "quantitative", "legend": None} | colour} | _TIP
    return _chart(
        rows,
        min(width, 44 * columns + 160),
        22 * lines,
        encoding=axes,
        layer=[{"mark": "rect", "encoding": cells}],
    )
