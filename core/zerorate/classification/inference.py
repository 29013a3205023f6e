"""The inference phase of classification: one decision for each row."""

import numpy as np
import polars as pl

from zerorate.arrays import Integers
from zerorate.classification.design import Classifier
from zerorate.federation.alignment import align
from zerorate.federation.means import MeanStream, bits_per_decision
from zerorate.federation.messages import DEFAULT_TABLE
from zerorate.federation.nodes import Nodes
from zerorate.federation.split import inference_rows
from zerorate.report import Inference, Report
from zerorate.tables.roster import NO_LABEL, Roster
from zerorate.tables.spans import Spans


def predict(
    nodes: Nodes, classifier: Classifier, roster: Roster, table: str = DEFAULT_TABLE, bits: int | None = None
) -> Inference:
    """Predict the roster's test rows. Their labels, if any, are used for scoring at the center only."""
    roster = roster.with_classes(classifier.classes)
    alignment = align(nodes, roster.ids, table)
    rows = inference_rows(roster, alignment.common.positions(), classifier.used)
    quantisers = classifier.quantisers(bits)
    selection = alignment.select(nodes, Spans.of(rows))
    stream = MeanStream(nodes, classifier.features, quantisers, selection, np.ones(len(rows), dtype=np.int64))
    heads = classifier.heads.heads
    decided = np.hstack([[head.predict(means) for head in heads.values()] for means in stream])
    by_head = dict(zip(heads, decided, strict=True))

    names, labels = pl.Series(roster.classes), roster.labels_of(rows)
    predictions = pl.DataFrame(
        {"id": roster.ids.at(rows), "prediction": names.gather(by_head[classifier.heads.best])}
    )
    report: Report = {
        "alignment": alignment.report(),
        "decisions": len(rows),
        "bits_per_decision": bits_per_decision(classifier.features.dims, quantisers),
        "notes": stream.notes(),
    }
    if (scored := labels != NO_LABEL).any():
        predictions = predictions.with_columns(label=roster.label_names(labels))
        accuracies = {
            name: float(np.mean(guess[scored] == labels[scored])) for name, guess in by_head.items()
        }
        report |= {
            "accuracy": accuracies[classifier.heads.best],
            "accuracies": accuracies,
            "scored": int(scored.sum()),
        }
        report["notes"] += _label_notes(labels, len(classifier.classes))
    return Inference(report, predictions)


def _label_notes(labels: Integers, classes: int) -> list[str]:
    counts = {
        "have no label, and were predicted but not scored": np.sum(labels == NO_LABEL),
        "have a label that no training row had, and count as errors": np.sum(labels >= classes),
    }
    return [f"{count:,} rows {what}." for what, count in counts.items() if count]
