"""The inference phase of classification: one decision for each row."""

import numpy as np
import polars as pl
from scipy.special import softmax

from zerorate.arrays import Integers, Matrix
from zerorate.classification.design import Classifier
from zerorate.classification.metrics import accuracies_of, probability_scores
from zerorate.federation.nodes import Nodes
from zerorate.federation.single_rows import gather_rows
from zerorate.report import Inference, Sink
from zerorate.studies.settings import Settings
from zerorate.tables.roster import NO_LABEL, Roster

_MOST_VALUES_SCORED = 1 << 22  # of probabilities, for the figures that need them all at once


def predict(
    nodes: Nodes, classifier: Classifier, roster: Roster, settings: Settings, sink: Sink | None = None
) -> Inference:
    """Probabilities are those of the softmax head, whose penalty was chosen by its held-out log loss."""
    classifier = classifier.without(settings.without) if settings.without else classifier
    roster, heads, count = roster.with_classes(classifier.classes), classifier.heads, len(classifier.classes)
    frames, decided, sampled = list[pl.DataFrame](), list[Integers](), list[Matrix]()
    known = False if roster.labels is None else roster.labels != NO_LABEL
    labelled = int(np.sum(known if roster.test is None else known & roster.test))
    stride = labelled * count // _MOST_VALUES_SCORED + 1

    def take(rows: Integers, means: Matrix) -> None:
        probabilities, labels = softmax(heads.heads["softmax"].scores(means), axis=1), roster.labels_of(rows)
        choices = {
            name: head.predict(means) for name, head in heads.heads.items() if name == heads.best or labelled
        }
        columns = {"id": roster.ids.at(rows), "prediction": roster.label_names(choices[heads.best])}
        columns |= {"label": roster.label_names(labels)} if labelled else {}
        named = {
            f"probability_{name}": own for name, own in zip(classifier.classes, probabilities.T, strict=True)
        }
        (sink or frames.append)(pl.DataFrame(columns | named))
        if len(scored := np.flatnonzero(labels != NO_LABEL)):
            decided.append(np.column_stack([labels, *choices.values()])[scored].astype(np.int16))
            sampled.append(np.column_stack([labels, choices[heads.best], probabilities])[scored[::stride]])

    report = gather_rows(nodes, classifier, roster, settings, take)
    if decided:
        (labels, *guesses), sample = np.vstack(decided).T, np.vstack(sampled)
        by_head = dict(zip(heads.heads, guesses, strict=True))
        report |= accuracies_of(labels, by_head[heads.best])
        report |= probability_scores(
            sample[:, 0].astype(np.int64), sample[:, 1].astype(np.int64), sample[:, 2:]
        )
        report["accuracies"] = {name: float(np.mean(guess == labels)) for name, guess in by_head.items()}
        report["scored"] = len(labels)
        report["notes"] += _label_notes(labels, count, report["decisions"])
        report["notes"] += [f"The AUC, log loss and calibration are from one row in {stride}."] * (stride > 1)
    return Inference(report, pl.concat(frames) if frames else pl.DataFrame())


def _label_notes(labels: Integers, classes: int, decisions: int) -> list[str]:
    counts = {
        "have no label, and were predicted but not scored": decisions - len(labels),
        "have a label that no training row had, and count as errors": np.sum(labels >= classes),
    }
    return [f"{count:,} rows {what}." for what, count in counts.items() if count]
