"""What a report shows of one design, as plain values: its figures, its features and its confusions."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Matrix, blocks_of
from zerorate.classification.design import Classifier
from zerorate.estimation.design import Estimator
from zerorate.regression.design import Regressor
from zerorate.report import Inference, Report, merged
from zerorate.testing.measured import HeldOutRows
from zerorate_server.app import report_of
from zerorate_server.store import Design

_MOST_ROWS, _MOST_NODES, _MOST_NUMBERS = 40, 18, 54  # that a figure can show
_BINS = 8


def details_of(design: Design, inference: Inference) -> Report:
    return {
        "report": merged(report_of(design), inference.report),
        "features": _features(design),
        "confusion": _confusion(inference.predictions) if design.task in ("classify", "test") else [],
    }


def _features(design: Design) -> Report:
    """From rows, each number's mean for each label. From a model, its coefficient on each symbol or term."""
    if isinstance(design, Classifier):
        return _by_label(design.sample.features, design.sample.truth, design.classes)
    if isinstance(design, Regressor):
        edges = np.unique(np.quantile(design.sample.truth, np.arange(_BINS) / _BINS))
        bins = np.searchsorted(edges, design.sample.truth, "right") - 1
        return _by_label(design.sample.features, bins, [f"from {edge:.4g}" for edge in edges])
    if not isinstance(design, Estimator) and isinstance(rows := design.evidence, HeldOutRows):
        blocks = blocks_of({name: len(matrix) for name, matrix in rows.mixing.items()})
        features = {name: rows.columns[:, blocks[name]] @ matrix for name, matrix in rows.mixing.items()}
        return _by_label(features, rows.labels, rows.hypotheses)
    mixing = design.features.mixing
    return _cells(mixing, [str(row) for row in range(max(map(len, mixing.values())))], "symbol or term")


def _by_label(features: Mapping[str, Matrix], labels: Integers, names: Sequence[str]) -> Report:
    members = labels == np.arange(len(names))[:, None]
    members = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return _cells(
        {name: members @ (own - own.mean(axis=0)) for name, own in features.items()}, names, "label"
    )


def _cells(matrices: Mapping[str, Matrix], rows: Sequence[str], title: str) -> Report:
    each = _MOST_NUMBERS // min(len(matrices), _MOST_NODES)
    scale = max(np.abs(matrix[:_MOST_ROWS, :each]).max(initial=1e-300) for matrix in matrices.values())
    cells = [
        {
            "node": node,
            "row": rows[row],
            "number": number + 1,
            "value": float(value),
            "shade": float(value / scale),
        }
        for node, matrix in list(matrices.items())[:_MOST_NODES]
        for (row, number), value in np.ndenumerate(matrix[:_MOST_ROWS, :each])
    ]
    return {"rows": title, "cells": cells, "whole": len(cells) == sum(own.size for own in matrices.values())}


def _confusion(predictions: pl.DataFrame) -> list[Report]:
    """Of the commonest labels."""
    if "label" not in predictions:
        return []
    scored = predictions.filter(~pl.col("short")) if "short" in predictions else predictions
    counts = scored.drop_nulls(["label", "prediction"]).group_by("label", "prediction").len("count")
    counts = counts.with_columns(total=pl.col("count").sum().over("label"))
    kept = counts.sort("total", "label", descending=[True, False])["label"].unique(maintain_order=True)[
        :_MOST_ROWS
    ]
    shown = counts.filter(pl.col("label").is_in(kept.implode())).sort("label", "prediction")
    return shown.select("label", "prediction", "count", share=pl.col("count") / pl.col("total")).to_dicts()
