"""The inference phase of classification: one decision for each row."""

import numpy as np
import polars as pl
from scipy.special import softmax

from zerorate.arrays import Integers, Matrix
from zerorate.classification.design import Classifier
from zerorate.classification.metrics import scores_of
from zerorate.federation.nodes import Nodes
from zerorate.federation.single_rows import gather_rows
from zerorate.report import Inference
from zerorate.studies.settings import Settings
from zerorate.tables.roster import NO_LABEL, Roster


def predict(nodes: Nodes, classifier: Classifier, roster: Roster, settings: Settings) -> Inference:
    """Probabilities are those of the softmax head, whose penalty was chosen by its held-out log loss."""
    classifier = classifier.without(settings.without) if settings.without else classifier
    roster, heads, count = roster.with_classes(classifier.classes), classifier.heads, len(classifier.classes)

    def decide(means: Matrix) -> Matrix:
        choices = [head.predict(means) for head in heads.heads.values()]
        return np.column_stack([softmax(heads.heads["softmax"].scores(means), axis=1), *choices])

    rows, decided, report = gather_rows(nodes, classifier, roster, settings, decide)
    probabilities, by_head = (
        decided[:, :count],
        dict(zip(heads.heads, decided[:, count:].T.astype(np.int64), strict=True)),
    )
    predictions = pl.DataFrame(
        {"id": roster.ids.at(rows), "prediction": roster.label_names(by_head[heads.best])}
    )
    labels = roster.labels_of(rows)
    if (scored := labels != NO_LABEL).any():
        predictions = predictions.with_columns(label=roster.label_names(labels))
        report |= scores_of(labels[scored], by_head[heads.best][scored], probabilities[scored])
        accuracies = {
            name: float(np.mean(guess[scored] == labels[scored])) for name, guess in by_head.items()
        }
        report |= {"accuracies": accuracies, "scored": int(scored.sum())}
        report["notes"] += _label_notes(labels, count)
    named = pl.DataFrame(
        probabilities, schema=[f"probability_{name}" for name in classifier.classes], orient="row"
    )
    return Inference(report, predictions.hstack(named))


def _label_notes(labels: Integers, classes: int) -> list[str]:
    counts = {
        "have no label, and were predicted but not scored": np.sum(labels == NO_LABEL),
        "have a label that no training row had, and count as errors": np.sum(labels >= classes),
    }
    return [f"{count:,} rows {what}." for what, count in counts.items() if count]
