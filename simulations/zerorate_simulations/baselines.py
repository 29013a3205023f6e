"""Was federating worth it? The same learners and rows, with every column pooled or with one node alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from zerorate.errors import InputError
from zerorate.estimation.catalogue import build_family
from zerorate.estimation.limits import limits
from zerorate.federation.joint import JOINT_LEARNERS
from zerorate.federation.memory import MemoryNodes
from zerorate.learners.catalogue import needs_shape
from zerorate.learners.registry import register_from_files
from zerorate.models.catalogue import build_model
from zerorate.models.table import TableModel
from zerorate.progress import announce
from zerorate.report import Report, merged
from zerorate.studies.schema import Budget, EstimationStudy, Study
from zerorate.studies.settings import Settings
from zerorate.tables.ids import Ids
from zerorate.tables.roster import read_roster
from zerorate.tables.streamed import read_table
from zerorate.tables.table import Table
from zerorate_simulations.pooled import design_in_memory, infer_in_memory
from zerorate_simulations.processes import in_background

_SCORES = (
    "accuracy",
    "rmse",
    "r2",
    "mean_error",
    "errors",
    "mean_rows",
    "false_alarm_rate",
    "mean_delay",
    "changes_detected",
)


def baselines_of(study: Study, settings: Settings, designed: Report) -> Report:
    """The best node is chosen on held-out training rows. A model has its limits in their place."""
    if isinstance(study, EstimationStudy):
        return _risks_at(study, designed["design_theta"] if study.has_files else study.model.theta, settings)
    if study.model is not None:
        model = build_model(study) if study.task == "classify" else None
        return _best_accuracies(model) if isinstance(model, TableModel) else {}
    announce("Scoring the baselines: all columns pooled, and the best single node")
    best = max(designed["worth"], key=lambda name: designed["worth"][name]["alone"])
    unlimited = dict.fromkeys(("bits", "design_bytes", "total_dims", "total_bits"))
    settings = settings.model_copy(update=unlimited | {"rows": designed.get("rows"), "without": ()})
    common, report = designed["alignment"]["rows"], {"best_node": best}
    with (
        in_background(score_columns, study, study.node_names, settings, common) as pooled,
        in_background(score_columns, study, (best,), settings, common) as alone,
    ):
        for prefix, scores in (("pooled_", pooled()), ("best_node_", alone())):
            report = merged(
                report, {key if key == "notes" else prefix + key: value for key, value in scores.items()}
            )
    return report


def score_columns(study: Study, names: Sequence[str], settings: Settings, common_rows: int) -> Report:
    """Design and score with these nodes' columns in one place, and no budget. This opens the nodes' files."""
    assert study.labels is not None
    roster, nodes = read_roster(study.labels, study.task == "regress"), MemoryNodes(["pooled"])
    # A node alone is held to the rows that all nodes share, so that it is scored on the same ones.
    needed = names if common_rows == roster.ids.count else study.node_names
    nodes.tables = {
        "pooled": joined({name: read_table(study.nodes[name].source()) for name in needed}, names)
    }
    register_from_files(study.learners, study.folder)
    own = {budget.learner for name, budget in settings.budgets(study).items() if name in names}
    learner = (
        own.pop()
        if len(own) == 1 and (len(names) == 1 or not needs_shape(next(iter(own)) or "auto"))
        else None
    )
    budgets = {"pooled": Budget(learner="mlp" if learner in JOINT_LEARNERS else learner)}
    try:
        design = design_in_memory(nodes, study, roster, budgets, settings)
    except InputError as error:
        return {"notes": [f"A baseline could not be designed: {error}"]}
    report = infer_in_memory(nodes, design, roster, settings).report
    return {key: report[key] for key in _SCORES if key in report}


def _best_accuracies(model: TableModel) -> Report:
    """The accuracy of Bayes' rule on whole rows, and on the best single node's symbol."""

    def accuracy(node: str | None) -> float:
        return float((model.marginals(node) * model.priors[:, None]).max(axis=0).sum())

    best = max(model.nodes, key=accuracy)
    return {"pooled_accuracy": accuracy(None), "best_node": best, "best_node_accuracy": accuracy(best)}


def _risks_at(study: Study, theta: Any, settings: Settings) -> Report:
    """The limits at the true θ of drawn rows, or at the estimate from real ones."""
    family = build_family(study, settings.seed)
    found = limits(family, family.point(theta), settings.budgets(study), settings)
    return {key: value for key, value in found.items() if "risk" in key or key == "notes"}


def joined(tables: Mapping[str, Table], names: Sequence[str]) -> Table:
    ids = next(iter(tables.values())).ids
    found = {name: table.ids.find(ids.all()) for name, table in tables.items()}
    shared = np.flatnonzero(np.all([positions >= 0 for positions in found.values()], axis=0))
    columns = [
        column.gather(found[name][shared]).alias(f"{index}/{column.name}")
        for index, name in enumerate(names)
        for column in tables[name].frame
    ]
    categorical = tuple(
        f"{index}/{column}" for index, name in enumerate(names) for column in tables[name].categorical
    )
    text = None if ids.text is None else ids.at(shared)
    return Table(
        "The pooled table",
        Ids(len(shared), text),
        pl.DataFrame(columns),
        categorical=categorical,
        shape=tables[names[0]].shape if len(names) == 1 else None,
    )
