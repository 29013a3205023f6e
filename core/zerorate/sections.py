"""A report as sentences and tables. Each section appears if the report has its keys."""

from collections.abc import Callable, Iterator
from typing import Any

from zerorate.text import chance, figure, percent, size

Report = dict[str, Any]
Rows = list[list[str]]  # the first is the heading
Section = str | Rows

_RULES = {
    "fixed": "Batches of {rows:,} rows",
    "types": "Whole types, in batches of {rows:,} rows",
    "sequential": "A sequential test on blocks of {rows:,}",
    "cusum": "CUSUM on blocks of {rows:,}",
}
_MOST_PAIRS_SHOWN = 8


def sections(report: Report) -> Iterator[Section]:
    for part in (
        _accuracy,
        _estimate,
        _risks,
        _test,
        _errors,
        _alarms,
        _baselines,
        _limits,
        _pairs,
        _nodes,
        _traffic,
    ):
        yield from part(report)


def _columns(heading: str, names: list[str], columns: dict[str, list[str] | None]) -> Rows:
    kept = {title: cells for title, cells in columns.items() if cells is not None}
    return [[heading, *kept], *(list(row) for row in zip(names, *kept.values(), strict=True))]


def _accuracy(report: Report) -> Iterator[Section]:
    if "accuracy" in report:
        yield f"Accuracy {percent(report['accuracy'])} on {report['scored']:,} test rows."
        scores = ("balanced_accuracy", "auc", "log_loss", "calibration_error")
        if "auc" in report:
            yield [
                ["balanced accuracy", "AUC", "log loss", "calibration error"],
                [figure(report[key]) for key in scores],
            ]
    elif "rmse" in report:
        rmse, mae, r2 = (figure(report[key]) for key in ("rmse", "mae", "r2"))
        yield f"RMSE {rmse}, MAE {mae} and R² {r2} on {report['scored']:,} test rows."
    elif "decisions" in report and report["task"] in ("classify", "regress"):
        yield f"Predicted {report['decisions']:,} rows."
    if "stated_rmse" in report:
        yield f"On held-out training rows this rule had an RMSE of {figure(report['stated_rmse'])}."
    if "stated_accuracy" in report and ("head" not in report or "absent" in report):
        yield f"On held-out training rows this rule had an accuracy of {percent(report['stated_accuracy'])}."
        return
    held_out = report.get("held_out_accuracies") or report.get("expected_accuracies")
    if held_out:
        heads = list(held_out)
        tested = [percent(report["accuracies"][head]) for head in heads] if "accuracies" in report else None
        title = "held-out training rows" if "held_out_accuracies" in report else "expected"
        names = [f"{head} (chosen)" if head == report["head"] else head for head in heads]
        yield _columns(
            "head", names, {title: [percent(held_out[head]) for head in heads], "test rows": tested}
        )


def _estimate(report: Report) -> Iterator[Section]:
    def cells(key: str, show: Callable[[Any], str] = figure) -> list[str] | None:
        return [show(value) for value in report[key]] if key in report else None

    if "observed_risk" in report:
        yield (
            f"Over {report['decisions']:,} trials of {report['rows']:,} rows, "
            f"the 95% intervals held the truth {percent(report['coverage'])} of the time. The first trial:"
        )
    elif "theta" in report:
        yield f"Estimate from {report['rows']:,} rows."
    columns = {
        "estimate": cells("theta", "{:.6g}".format),
        "features designed at": cells("design_theta") if "theta" not in report else None,
        "standard error": cells("standard_errors", "{:.3g}".format),
        "95% interval": cells("intervals", lambda ends: f"{ends[0]:.5g} to {ends[1]:.5g}"),
        "truth": cells("true_theta"),
        "coverage": cells("coverages", percent),
    }
    if any(columns.values()):
        yield _columns("parameter", report["parameters"], columns)
    if (fit := report.get("fit")) and fit["p_value"] is not None:
        yield f"Check of the model on {fit['degrees_of_freedom']} surplus means: p = {fit['p_value']:.2g}."


def _risks(report: Report) -> Iterator[Section]:
    named = {
        "observed_risk": "observed",
        "risk": "of what is sent",
        "types_risk": "of any means, or whole types",
        "pooled_risk": "if pooled",
        "center_risk": "of the center alone",
    }
    rows = [
        [
            title,
            figure(report[key])
            + (f" ± {error:.2g}" if (error := report.get(f"{key}_standard_error")) else ""),
        ]
        for key, title in named.items()
        if key in report
    ]
    if rows:
        yield [["risk: rows × squared error", "value"], *rows]


def _test(report: Report) -> Iterator[Section]:
    if "rule" not in report:
        return
    sentence = _RULES[report["rule"]].format(rows=report["rows"])
    if "decisions" in report:
        sentence += f": {report['decisions']:,} decisions"
    if report["rule"] == "sequential" and report.get("short"):
        sentence += f" ({report['short']:,} of them undecided)"
    if report["rule"] == "sequential" and report.get("mean_rows"):
        sentence += f", after {report['mean_rows']:,.1f} rows on average"
    yield sentence + "."
    if report.get("rows_needed"):
        targets = " and ".join(dict.fromkeys(map(chance, report["target_errors"])))
        yield f"Errors of at most {targets} need {report['rows_needed']:,} rows."


def _errors(report: Report) -> Iterator[Section]:
    if "errors" not in report and "stated_errors" not in report:
        return
    names = list(report["hypotheses"])
    overall = "mean_error" in report or "stated_mean_error" in report

    def rates(prefix: str) -> list[str] | None:
        if f"{prefix}errors" not in report:
            return None
        intervals = report.get(f"{prefix}error_intervals", [None] * len(names))
        cells = [chance(*pair) for pair in zip(report[f"{prefix}errors"], intervals, strict=True)]
        mean = chance(report.get(f"{prefix}mean_error"), report.get(f"{prefix}mean_error_interval"))
        return cells + [mean if f"{prefix}mean_error" in report else ""] * overall

    def plain(key: str, show: Callable[[Any], str]) -> list[str] | None:
        return [show(value) for value in report[key]] + [""] * overall if key in report else None

    stated = "stated error" if report["rule"] != "sequential" or "held_out" in report else "error at most"
    columns = {
        stated: rates("stated_"),
        "observed error" if "decisions" in report else stated + " ": rates(""),
        "exp(−n·E)": plain("error_bounds", chance),
        "decisions": plain("scored", "{:,}".format),
        "rows undecided": plain("undecided", percent) if report["rule"] == "sequential" else None,
        "rows, about": plain("expected_rows", "{:,.0f}".format) if "decisions" not in report else None,
    }
    yield _columns("truth", names + ["(mean)"] * overall, columns)
    yield f"Stated by {report['stated_by']}. Intervals are at 95%."
    spread = report.get("held_out", {}).get("unit_errors")
    if spread and report["stated_mean_error"] is not None:
        ends = f"from {chance(spread[0])} to {chance(spread[-1])}"
        yield f"That is an average: the error of single held-out units ran {ends}."


def _alarms(report: Report) -> Iterator[Section]:
    if report.get("rule") != "cusum":
        return
    stated = chance(report["stated_false_alarm_rate"], report.get("stated_false_alarm_interval"))
    rows = [["", "value"], ["false alarms in a block, stated", stated]]
    if "false_alarms" in report:
        rows += [
            [
                "false alarms in a block, observed",
                chance(report["false_alarm_rate"], report["false_alarm_interval"]),
            ],
            ["changes detected", f"{report['changes_detected']:,} of {report['changes']:,}"],
            ["changes named rightly at the first alarm", f"{report['changes_identified']:,}"],
            ["mean rows from a change to its alarm", figure(report["mean_delay"])],
        ]
    elif "expected_rows" in report:
        delays = zip(report["hypotheses"][1:], report["expected_rows"][1:], strict=True)
        rows += [[f"rows to detect {name}, about", f"{delay:,.0f}"] for name, delay in delays]
    yield rows
    yield f"Stated by {report['stated_by']}. Intervals are at 95%."


def _baselines(report: Report) -> Iterator[Section]:
    if "best_node" not in report:
        return
    measures: dict[str, tuple[str, Callable[[Any], str]]] = {
        "accuracy": ("accuracy", percent),
        "rmse": ("RMSE", figure),
        "mean_error": ("mean error", chance),
        "mean_rows": ("mean rows", figure),
        "false_alarm_rate": ("false alarms", chance),
        "mean_delay": ("mean delay", figure),
    }
    columns: dict[str, list[str] | None] = {
        title: [show(report.get(prefix + key)) for prefix in ("", "best_node_", "pooled_")]
        for key, (title, show) in measures.items()
        if key in report and (key != "mean_rows" or report["rule"] == "sequential")
    }
    if columns:
        yield _columns(
            "", ["zerorate", f"best single node ({report['best_node']})", "all columns pooled"], columns
        )


def _limits(report: Report) -> Iterator[Section]:
    named = {
        "exponent": "exponent, if rows were independent" if "folds" in report else "exponent",
        "pooled_exponent": "exponent if pooled",
        "weighted_exponent": "weighted exponent",
        "summed_ratios_exponent": "exponent of summed local ratios",
        "miss_exponent": "miss exponent at a fixed false-alarm rate",
        "h_score": "H-score",
        "unlimited_h_score": "H-score with no budget",
        "pooled_h_score": "H-score if pooled",
    }
    if report.get("task") == "test":
        named = {
            key: title
            for key, title in named.items()
            if "h_score" not in key or len(report["hypotheses"]) > 2
        }
    rows = [[title, figure(report[key])] for key, title in named.items() if report.get(key) is not None]
    if "local" in report:
        rows.append(["local approximation of the exponent", figure(report["local"]["exponent"])])
    if "maximal_correlations" in report:
        rows.append(
            [
                "maximal correlations with the label",
                ", ".join(map(figure, report["maximal_correlations"][:4])),
            ]
        )
    if "certificate" in report and report["case"] == "regular":
        rows.append(
            ["certificate: largest gap between marginals", f"{report['certificate']['marginal_gap']:.1g}"]
        )
    if rows:
        yield [["", "value"], *rows]


def _pairs(report: Report) -> Iterator[Section]:
    names, exponents = report.get("hypotheses", []), report.get("pairwise_exponents")
    if exponents and len(names) <= _MOST_PAIRS_SHOWN:
        cells = [
            [names[i], *("" if i == j else figure(e) for j, e in enumerate(row))]
            for i, row in enumerate(exponents)
        ]
        yield [["pairwise exponents", *names], *cells]


def _nodes(report: Report) -> Iterator[Section]:
    names = list(report["dims"])

    def cells(values: dict[str, Any] | None, show: Callable[[Any], str]) -> list[str] | None:
        return [show(values[name]) if name in values else "" for name in names] if values else None

    measure = "R²" if report.get("task") == "regress" else "accuracy"
    aligned = report.get("alignment", {}).get("nodes", {})
    partial = any(counts["dropped"] for counts in aligned.values()) or report.get("alignment", {}).get(
        "dropped_at_center"
    )
    columns = {
        "numbers sent": cells(report["dims"], str),
        "exponent alone": cells(report.get("single_node_exponents"), figure),
        "exponent without": cells(report.get("exponents_without"), figure),
        "local contribution": cells(report.get("local", {}).get("contributions"), figure),
        "H-score alone": cells(report.get("single_node_h_scores"), figure) if "local" not in report else None,
        f"held-out {measure} alone": cells(report.get("worth"), lambda own: percent(own["alone"])),
        "lost without it": cells(report.get("worth"), lambda own: percent(own["lost_without"])),
        "rows kept": cells(aligned if partial else None, lambda counts: f"{counts['kept']:,}"),
        "rows dropped": cells(aligned if partial else None, lambda counts: f"{counts['dropped']:,}"),
    }
    yield _columns("node", names, columns)
    if dropped := report.get("alignment", {}).get("dropped_at_center"):
        yield f"{dropped:,} of the center's rows were dropped, since not every node holds them."


def _traffic(report: Report) -> Iterator[Section]:
    if "bytes" not in report:
        return
    phases = {phase: sizes for phase, sizes in report["bytes"].items() if sizes["up"]}
    rows = [[phase, size(s["up"]), size(s["down"]), size(s["up"] + s["down"])] for phase, s in phases.items()]
    yield [["bytes", "to the center", "to the nodes", "in all"], *rows]
    if report.get("wire_bytes") is not None:
        yield f"With Flower, TLS and TCP around them, {size(report['wire_bytes'])} crossed the network."
    if "bits_per_decision" in report:
        yield f"One decision takes {report['bits_per_decision']:,.0f} bits from all nodes together."
