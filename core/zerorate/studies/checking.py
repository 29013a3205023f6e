"""`check`: a study's rows, overlap, column types and problems, with nothing designed. It opens every file."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from zerorate.arrays import Integers
from zerorate.errors import InputError, listing, suggestion
from zerorate.estimation.catalogue import build_family
from zerorate.federation.folds import make_folds
from zerorate.federation.split import Learning, inference_rows
from zerorate.learners.encoding import Encoder
from zerorate.learners.ensemble import leaking_columns
from zerorate.learners.targets import Targets
from zerorate.models.bases import Basis
from zerorate.models.catalogue import build_model
from zerorate.report import Report
from zerorate.studies.schema import Study
from zerorate.tables.ids import Ids
from zerorate.tables.roster import NO_LABEL, Roster, read_roster
from zerorate.tables.streamed import AnyTable, open_table

_MOST_ROWS_EXAMINED = 200_000  # of each node, evenly spread


def check(study: Study) -> Report:
    """One problem does not hide those of other files."""
    report: Report = {"task": study.task, "nodes": {}, "problems": [], "notes": []}

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            report["problems"].append(str(error))

    roster, learning, bases, tables = None, None, dict[str, Basis](), dict[str, AnyTable]()
    with noting():
        bases = _bases(study, report)
    with noting():
        roster = study.labels and read_roster(study.labels, study.task == "regress")
    for name in study.node_names if study.has_files else ():
        with noting():
            tables[name] = open_table(study.nodes[name].source())
            report["nodes"][name] = {"rows": tables[name].ids.count, "columns": len(tables[name].columns)}
    if study.labels is None and study.model is None:
        report["notes"].append("The study has no labels, so it can be predicted, and not designed on.")
    if tables:
        ids = roster.ids if roster else next(iter(tables.values())).ids
        common = _overlap(ids, tables, report)
        with noting():
            learning = _labels(study, roster, common, report) if roster and len(common) else None
    for name, table in tables.items():
        with noting():
            _columns(name, table, learning, bases.get(name), study.model is None, report)
    return report


def _bases(study: Study, report: Report) -> dict[str, Basis]:
    if study.model is None:
        return {}
    if study.task == "estimate":
        family = build_family(study, 0)
        report["parameters"] = list(family.roles.parameters)
        return dict(family.bases(family.starts()[0]))
    model = build_model(study)
    report["hypotheses"] = list(model.hypotheses)
    return dict(model.bases)


def _overlap(ids: Ids, tables: dict[str, AnyTable], report: Report) -> Integers:
    common = np.ones(ids.count, dtype=bool)
    for name, table in tables.items():
        held = (
            np.ones(ids.count, bool) if table.ids.digest() == ids.digest() else table.ids.find(ids.all()) >= 0
        )
        report["nodes"][name]["shared"] = int(held.sum())
        if (ids.text is None or table.ids.text is None) and table.ids.digest() != ids.digest():
            report["problems"].append(
                f"Rows go by position, so node {name!r} must have {ids.count:,} rows and no IDs in use."
            )
        elif not held.any():
            shapes = (
                f"{table.ids.shape()!r}, and the others like {ids.shape()!r} (# is a digit, a is a letter)"
            )
            report["problems"].append(f"Node {name!r} shares no ID: its own look like {shapes}.")
        common &= held
    report |= {"rows": ids.count, "common_rows": int(common.sum())}
    if not common.any() and all(own["shared"] for own in report["nodes"].values()):
        report["problems"].append("No ID is held by every node.")
    return np.flatnonzero(common)


def _labels(study: Study, roster: Roster, common: Integers, report: Report) -> Learning | None:
    if study.model is not None or roster.labels is None:
        return None
    if study.labels and study.labels.null is not None and study.labels.null not in roster.classes:
        null = study.labels.null
        report["problems"].append(f"The null {null!r} is not a label; {suggestion(null, roster.classes)}")
    learning = Learning.of(roster, common, 0)
    counts = np.bincount(learning.roster.labels_of(learning.rows)).tolist()
    report["classes"] = dict(zip(learning.classes, counts, strict=False))
    report["notes"] += learning.notes
    report |= {
        "training_rows": len(learning.rows),
        "folds": make_folds(learning.roster, learning.rows, 0).method,
    }
    tested = inference_rows(learning.roster, common, learning.used)
    report["test_rows"] = int(np.sum(learning.roster.labels_of(tested) != NO_LABEL))
    return learning


def _columns(
    name: str, source: AnyTable, learning: Learning | None, basis: Basis | None, learns: bool, report: Report
) -> None:
    count = source.ids.count
    table, rows = source.holding(np.arange(0, count, count // _MOST_ROWS_EXAMINED + 1))
    if len(rows) < count:
        report["notes"].append(f"The cells of node {name!r} were examined in {len(rows):,} of its rows.")
    report["nodes"][name]["empty_cells"] = sum(column.gather(rows).null_count() for column in table.frame)
    if basis is not None:
        basis.apply(table, rows, np.zeros((len(basis.constant), 1)))
    if not learns:
        return
    encoder = Encoder.fit(table, rows)
    unusable = [column for column in table.columns if column not in encoder.columns]
    kinds = {"numeric": list(encoder.numeric), "categorical": [own.column for own in encoder.categorical]}
    report["nodes"][name] |= kinds | {"unusable": unusable}
    if unusable:
        report["notes"].append(
            f"Node {name!r} would leave out {listing(unusable)}: empty, constant or unique text."
        )
    if learning is not None:
        found = table.ids.find(learning.roster.ids.at(learning.rows))
        truth = learning.roster.truth(learning.rows[found >= 0])
        targets = (
            Targets.of_classes(truth, len(learning.classes)) if learning.classes else Targets(truth[:, None])
        )
        if len(truth) and (leaks := leaking_columns(table, encoder.columns, found[found >= 0], targets)):
            report["notes"].append(
                f"Probable leak: at node {name!r}, {listing(leaks)} is the label under another name."
            )
