"""How good predictions and their probabilities are."""

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Mask, Matrix, Vector
from zerorate.report import Report

_BINS = 10


def accuracies_of(labels: Integers, choices: Integers) -> Report:
    counts, right = np.bincount(labels), np.bincount(labels[choices == labels], minlength=labels.max() + 1)
    return {
        "accuracy": float(right.sum() / len(labels)),
        "balanced_accuracy": float(np.mean(right[counts > 0] / counts[counts > 0])),
    }


def probability_scores(labels: Integers, choices: Integers, probabilities: Matrix) -> Report:
    """Labels past the last column have no part in the AUC and log loss."""
    right, known = choices == labels, np.flatnonzero(labels < probabilities.shape[1])
    present, confidence = np.unique(labels), probabilities[np.arange(len(labels)), choices]
    areas = [
        _auc(probabilities[:, label], labels == label)
        for label in present
        if label < probabilities.shape[1] and len(present) > 1
    ]
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(np.int64)
    return {
        "auc": float(np.mean(areas)) if areas else None,
        "log_loss": float(-np.log(probabilities[known, labels[known]] + 1e-15).mean())
        if len(known)
        else None,
        "calibration_error": float(np.abs(np.bincount(bins, right - confidence)).sum() / len(labels)),
    }


def _auc(scores: Vector, positive: Mask) -> float:
    """The chance that a positive row outranks a negative one, with ties as a half."""
    count = int(positive.sum())
    ranks = pl.Series(scores).rank("average").to_numpy()
    return float((ranks[positive].sum() - count * (count + 1) / 2) / (count * (len(scores) - count)))
