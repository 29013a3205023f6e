"""The inference phase of a test: one decision for each batch, or for each stop of a sequential rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from zerorate.arrays import Integers
from zerorate.errors import InputError
from zerorate.federation.alignment import Alignment, Selection, align
from zerorate.federation.means import MeanStream, bits_per_decision
from zerorate.federation.nodes import Nodes
from zerorate.federation.split import inference_rows
from zerorate.report import Inference, Report, merged
from zerorate.studies.settings import Settings
from zerorate.tables.ids import Ids
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans
from zerorate.testing.batches import MIXED, Batches, clusters_of, common_label, streams_of, without_short_ends
from zerorate.testing.design import Tester
from zerorate.testing.plan import Plan
from zerorate.testing.rules import Cusum, Decisions, apply_rule
from zerorate.testing.scoring import Truth, score, score_alarms


@dataclass(frozen=True)
class _Decided:
    batches: Batches
    decisions: Decisions
    table: pl.DataFrame
    report: Report


def decide_rows(
    nodes: Nodes,
    tester: Tester,
    roster: Roster,
    settings: Settings,
    *,
    draw_by_class: bool = False,
) -> Inference:
    """Batches follow `run` and `time`, and never the labels, which only score the decisions afterwards.

    The one exception is `draw_by_class`, for scoring rows that have no order.
    """
    roster, plan = roster.with_classes(tester.hypotheses), tester.plan_for(settings)
    alignment = align(nodes, roster.ids)
    rows = inference_rows(roster, alignment.common.positions(), tester.used)
    drawn = draw_by_class and not roster.ordered and roster.labels is not None
    rows, lengths = streams_of(roster, rows, settings.seed, drawn=drawn)
    kept, lengths = without_short_ends(lengths, plan.rows, alignment.fewest_rows)
    rows, labels = rows[kept], roster.labels_of(rows[kept])
    decided = _decide(nodes, tester, plan, alignment, Spans.of(rows), lengths)
    report, batches, decisions = decided.report, decided.batches, decided.decisions
    if not kept.all():
        report["notes"].append(
            f"{np.sum(~kept):,} rows at the ends of recordings were left out, "
            f"since a node's policy allows no mean of fewer than {alignment.fewest_rows:,}."
        )
    if drawn:
        report["notes"].append(
            "The rows have no order, so batches were drawn from each class, for scoring only."
        )
    if tester.evidence.kind == "model":
        report["notes"].append("The stated errors hold if the rows are independent and follow the model.")
    if not (labels >= 0).any():
        return Inference(report, decided.table)

    clusters = clusters_of(roster, rows)
    block_labels = common_label(labels, batches.starts, batches.starts + batches.sizes - 1)
    truth = Truth(block_labels, clusters and clusters.at(batches.starts), len(tester.hypotheses))
    own = common_label(block_labels, decisions.first, decisions.last)
    report |= (score_alarms if isinstance(plan.rule, Cusum) else score)(decisions, batches, truth)
    report["mixed"] = int(np.sum(own == MIXED))
    if not isinstance(plan.rule, Cusum):
        report["notes"] += _unscored_notes(own, len(tester.hypotheses))
    names = roster.label_names(np.maximum(own, -1))
    return Inference(report, decided.table.with_columns(label=names, mixed=own == MIXED))


def decide_streams(nodes: Nodes, tester: Tester, streams: Sequence[int], settings: Settings) -> Inference:
    """Decide on numbered rows that form unbroken streams of these lengths."""
    ids = Ids(sum(streams))
    alignment = align(nodes, ids)
    decided = _decide(
        nodes, tester, tester.plan_for(settings), alignment, alignment.common, np.array(streams)
    )
    return Inference(
        decided.report, decided.table.with_columns(stream=decided.batches.streams[decided.decisions.first])
    )


def _decide(
    nodes: Nodes, tester: Tester, plan: Plan, alignment: Alignment, rows: Spans, lengths: Integers
) -> _Decided:
    if plan.rule.kind == "types" and (lengths % plan.rows).any():
        raise InputError(
            f"--rule types counts whole batches, and the rows do not divide into batches of {plan.rows:,}."
        )
    selection, batches = alignment.select(nodes, rows), Batches.cut(lengths, plan.rows)
    stream = MeanStream(nodes, tester.features, plan.quantisers, selection, batches.sizes)
    decisions = apply_rule(plan.rule, np.vstack(list(stream)), batches.sizes, batches.streams, plan.rows)
    payload = bits_per_decision(tester.features.dims, plan.quantisers)
    report: Report = {
        "alignment": alignment.report(),
        "decisions": len(decisions.choices),
        "short": int(decisions.cut.sum()),
        "bits_per_decision": payload * len(batches.sizes) / len(decisions.choices),
        "notes": stream.notes() + _short_notes(plan, int(decisions.cut.sum())),
    }
    table = _table(tester, selection, batches, decisions)
    return _Decided(batches, decisions, table, merged(tester.plan_report(plan), report))


def _table(tester: Tester, selection: Selection, batches: Batches, decisions: Decisions) -> pl.DataFrame:
    first, stop = batches.starts[decisions.first], (batches.starts + batches.sizes)[decisions.last]
    first_ids = selection.ids_at(first)
    return pl.DataFrame(
        {
            "id": first_ids,
            "prediction": pl.Series([*tester.hypotheses, None], dtype=pl.String).gather(decisions.choices),
            "first_id": first_ids,
            "last_id": selection.ids_at(stop - 1),
            "count": stop - first,
            "statistic": decisions.statistics,
            "short": decisions.cut,
        }
    )


def _short_notes(plan: Plan, count: int) -> list[str]:
    if not count:
        return []
    if plan.rule.kind == "sequential":
        return [
            f"{count:,} tests ran out of rows before they stopped; "
            "they have no prediction and are not scored."
        ]
    return [
        f"{count:,} batches have fewer than {plan.rows:,} rows; "
        "the stated errors do not cover them, and they are not scored."
    ]


def _unscored_notes(labels: Integers, hypotheses: int) -> list[str]:
    counts = {
        "rest on rows with different labels": np.sum(labels == MIXED),
        "rest on rows with a label that the design did not have": np.sum(labels >= hypotheses),
    }
    return [f"{count:,} decisions {what}, and are not scored." for what, count in counts.items() if count]
