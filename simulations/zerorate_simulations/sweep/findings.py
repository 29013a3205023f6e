"""What a sweep's points say: the setting to use, and how zerorate compares with each baseline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from zerorate.report import Report
from zerorate.text import chance, figure, percent, size

OURS = "zerorate"
_COSTS = ("design_bytes", "design_seconds", "design_rounds")
SETTINGS = ("dims", "bits", "total_bits", "rows", "design_budget", "learner", "steps")


@dataclass(frozen=True)
class Measure:
    name: str
    higher: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, 1 if self.name in ("accuracy", "error") else math.inf

    def show(self, value: float | None) -> str:
        return {"accuracy": percent, "error": chance}.get(self.name, figure)(value)

    def rank(self, value: float) -> float:
        return value if self.higher else -value

    def near(self, value: float, best: float) -> bool:
        """Within half a point of accuracy, 1% of an RMSE, 5% of a risk or 10% of an error."""
        return (
            value >= best - 0.005 - 1e-9
            if self.higher
            else value <= best * {"RMSE": 1.01, "risk": 1.05, "error": 1.1}[self.name]
        )


MEASURES = {
    "classify": Measure("accuracy", higher=True),
    "regress": Measure("RMSE"),
    "test": Measure("error"),
    "estimate": Measure("risk"),
}
SCORE_KEYS = {"classify": "accuracy", "regress": "rmse", "test": "mean_error", "estimate": "risk"}


def front(points: Sequence[Report], cost: str, measure: Measure) -> list[Report]:
    """The points that no cheaper one matches."""
    kept: list[Report] = []
    for point in sorted(points, key=lambda point: (point[cost], -measure.rank(point["score"]))):
        if not kept or measure.rank(point["score"]) > measure.rank(kept[-1]["score"]):
            kept.append(point)
    return kept


def of_method(points: Sequence[Report], method: str) -> list[Report]:
    return [point for point in points if point["method"] == method]


def comparable(points: Sequence[Report]) -> list[Report]:
    """Those with as many rows in a batch as the first."""
    return [point for point in points if point.get("rows") == points[0].get("rows")]


def recommended(points: Sequence[Report], measure: Measure) -> Report:
    """The fewest bits that come near the best stated score. Test rows choose nothing."""
    budget = max(point.get("design_budget", math.inf) for point in points)  # a small one states noisy scores
    stated = [p for p in points if p["stated"] is not None and p.get("design_budget", math.inf) == budget]
    if not stated:
        return max(points, key=lambda point: (point["bits_per_decision"], point["design_bytes"]))
    best = max((point["stated"] for point in stated), key=measure.rank)
    near = [point for point in stated if measure.near(point["stated"], best)]
    fewest = min(point["bits_per_decision"] for point in near)
    return max((p for p in near if p["bits_per_decision"] == fewest), key=lambda p: measure.rank(p["stated"]))


def beaten_by(points: Sequence[Report], measure: Measure) -> list[Report]:
    """For each baseline that leads by more than `near` at some budget of bits, its greatest lead."""
    ours, leads = of_method(points, OURS), dict[str, tuple[float, Report]]()
    for point in points:
        within = [own["score"] for own in ours if own["bits_per_decision"] <= point["bits_per_decision"]]
        if within and not measure.near(best := max(within, key=measure.rank), point["score"]):
            lead = point["score"] - best if measure.higher else best / max(point["score"], 1e-300)
            line = {key: point[key] for key in ("method", "bits_per_decision", "score")} | {"ours": best}
            leads[point["method"]] = max(
                leads.get(point["method"], (0, line)), (lead, line), key=lambda x: x[0]
            )
    return [line for _, line in leads.values()]


def against_split_learning(points: Sequence[Report], measure: Measure) -> Report:
    """For float32 and compressed: the least that it and zerorate spent to come near its best score.

    That is the best with which any tuned run ended or, if zerorate never comes near it, zerorate's own.
    """
    ours, found = of_method(points, OURS), {}
    for form, precisions in (("float32", (32,)), ("compressed", range(32))):
        if split := [point for point in of_method(points, "split-learning") if point["bits"] in precisions]:
            best = max({(p["dims"], p["bits"]): p["score"] for p in split}.values(), key=measure.rank)
            reached = max((point["score"] for point in ours), key=measure.rank)
            target = best if measure.near(reached, best) else reached
            found[form] = {"best": best, "target": target} | {
                method: {
                    cost: min(p[cost] for p in own if measure.near(p["score"], target)) for cost in _COSTS
                }
                for method, own in ((OURS, ours), ("split-learning", split))
            }
    return found


def interval_of(point: Report, measure: Measure) -> str:
    ends = point["score_low"], point["score_high"]
    return "" if None in ends else " to ".join(map(measure.show, ends))


def flags_of(point: Report) -> str:
    names = {"design_budget": "design-bytes", "total_bits": "total-bits"}
    form = "--{} {}" if point["method"] == OURS else "{} {},"  # only our own settings are flags
    given = [form.format(names.get(key, key), point[key]) for key in SETTINGS if point.get(key) is not None]
    return " ".join(given).rstrip(",")


def findings(points: Sequence[Report], measure: Measure) -> Report:
    same = comparable(points)
    if not of_method(same, OURS):
        return {"answer": f"The sweep has {len(points)} points, of baselines alone.", "sentences": []}
    best, split = recommended(of_method(same, OURS), measure), against_split_learning(same, measure)
    answer = (
        f"{best['bits_per_decision']:,.0f} bits for each decision give {measure.name} "
        f"{measure.show(best['score'])}, after {size(best['design_bytes'])} of design "
        f"({flags_of(best) or 'the defaults'})"
    )
    for pooled in of_method(same, "pooled"):
        answer += f"; pooled data gives {measure.show(pooled['score'])}"
        answer += f" for {pooled['bits_per_decision']:,.0f} bits"
    beaten = beaten_by(points, measure)
    sentences = [_split_sentence(form, own, measure) for form, own in split.items()]
    sentences += [
        f"At {lead['bits_per_decision']:,.0f} bits, {lead['method']} leads: "
        f"{measure.show(lead['score'])} against {measure.show(lead['ours'])}."
        for lead in beaten
    ]
    return {
        "answer": answer + ".",
        "sentences": sentences,
        "recommended": best,
        "beaten_by": beaten,
        "split_learning": split,
    }


def _split_sentence(form: str, found: Report, measure: Measure) -> str:
    theirs, ours = (size(found[method]["design_bytes"]) for method in ("split-learning", OURS))
    goal = (
        "that" if found["target"] == found["best"] else f"zerorate's best, {measure.show(found['target'])},"
    )
    return (
        f"Split learning ({form}) reaches {measure.show(found['best'])}. "
        f"To come near {goal} it sends {theirs}, and zerorate {ours}."
    )


def summary(points: Sequence[Report], measure: Measure) -> list[list[str]]:
    """zerorate's best point within each budget of bits, and the pick of each baseline."""
    same = comparable(points)
    others = dict.fromkeys(point["method"] for point in same if point["method"] != OURS)
    shown = front(of_method(points, OURS), "bits_per_decision", measure)
    shown += [recommended(of_method(same, method), measure) for method in others]
    rows = [
        [
            ": ".join(filter(None, (point["method"], flags_of(point)))),
            f"{point['bits_per_decision']:,.0f}",
            size(point["design_bytes"]),
            measure.show(point["score"]),
            interval_of(point, measure),
        ]
        for point in shown
    ]
    table = [["method", "bits", "design", measure.name, "95% over seeds"], *rows]
    return table if any(row[-1] for row in rows) else [row[:-1] for row in table]
