"""The Python interface: the federation's own algorithms, with every node inside this process."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from zerorate.classification import design as classification
from zerorate.classification.inference import predict
from zerorate.errors import InputError, listing
from zerorate.estimation import design as estimation
from zerorate.estimation.design import Estimator
from zerorate.estimation.family import Family
from zerorate.estimation.inference import estimate_rows
from zerorate.estimation.limits import limits as family_limits
from zerorate.federation.joint import nodes_for
from zerorate.federation.memory import MemoryNodes, tables_of
from zerorate.models.model import Model
from zerorate.regression import design as regression
from zerorate.regression.design import Regressor
from zerorate.regression.inference import predict_numbers
from zerorate.report import Inference, Report
from zerorate.studies.loading import make_settings
from zerorate.studies.schema import Budget, Task
from zerorate.studies.settings import Settings
from zerorate.tables.ids import Ids
from zerorate.tables.roster import Roster
from zerorate.testing import design as testing
from zerorate.testing.inference import decide_rows
from zerorate.testing.limits import limits as model_limits

Views = Mapping[str, Any]  # for each node, an array or a data frame; all have the same rows in one order


@dataclass(frozen=True)
class DesignedPredictor:
    design: classification.Classifier | Regressor
    nodes: MemoryNodes

    @property
    def report(self) -> Report:
        return self.design.report

    def predict(self, views: Views, labels: Any = None, **settings: Any) -> Inference:
        """One prediction for each row. Labels, if given, only score them."""
        chosen, numeric = make_settings(**settings), isinstance(self.design, Regressor)
        chosen.require_fit_for(self.design.task)
        roster = _offer(self.nodes, views, numeric=numeric, label=labels)
        if isinstance(self.design, Regressor):
            return predict_numbers(self.nodes, self.design, roster, chosen)
        return predict(self.nodes, self.design, roster, chosen)


@dataclass(frozen=True)
class DesignedTest:
    design: testing.Tester
    nodes: MemoryNodes

    @property
    def report(self) -> Report:
        return self.design.report

    def decide(
        self,
        views: Views,
        labels: Any = None,
        *,
        group: Any = None,
        run: Any = None,
        time: Any = None,
        **settings: Any,
    ) -> Inference:
        """Decide on consecutive batches. Labels, if given, only score the decisions."""
        roster = _offer(self.nodes, views, label=labels, group=group, run=run, time=time)
        chosen = make_settings(**settings).over(self.design.settings)
        chosen.require_fit_for("test")
        return decide_rows(self.nodes, self.design, roster, chosen)


@dataclass(frozen=True)
class DesignedEstimator:
    design: Estimator
    nodes: MemoryNodes
    family: Family
    settings: Settings

    @property
    def report(self) -> Report:
        return self.design.report

    def estimate(
        self, views: Views, *, group: Any = None, run: Any = None, time: Any = None, **settings: Any
    ) -> Inference:
        """From rows in their order in time, unless `run` and `time` give another."""
        chosen = make_settings(**settings).over(self.settings)
        chosen.require_fit_for("estimate")
        roster = _offer(self.nodes, views, group=group, run=run, time=time)
        return estimate_rows(self.nodes, self.family, self.design, roster, chosen)


def limits(model: Model | Family, theta: Any = None, **settings: Any) -> Report:
    """The keys of `zerorate limits --json`. Settings are the command's flags: `rows=200`, `error=1e-6` …"""
    if isinstance(model, Family):
        chosen, budgets = _settings("estimate", model.roles.nodes, settings)
        return family_limits(model, model.point(theta), budgets, chosen)
    chosen, budgets = _settings("test", model.nodes, settings)
    return model_limits(model, budgets, chosen)


def design_estimator(family: Family, views: Views, **settings: Any) -> DesignedEstimator:
    """Design features at the estimate that these rows give."""
    nodes = MemoryNodes(family.roles.nodes)
    chosen, budgets = _settings("estimate", nodes.names, settings)
    design = estimation.design_estimator(nodes, family, _offer(nodes, views, training=True), budgets, chosen)
    return DesignedEstimator(design, nodes, family, chosen)


def design_test(
    source: Model | Views,
    labels: Any = None,
    *,
    null: Any = None,
    group: Any = None,
    run: Any = None,
    time: Any = None,
    **settings: Any,
) -> DesignedTest:
    """Design a test from a model, or from views with a label for each row."""
    if isinstance(source, Model):
        nodes = MemoryNodes(source.nodes)
        chosen, budgets = _settings("test", nodes.names, settings)
        return DesignedTest(testing.design_from_model(nodes, source, budgets, chosen), nodes)
    chosen, budgets = _settings("test", tuple(source), settings)
    nodes = nodes_for(sorted(source), chosen, budgets)
    roster = _offer(nodes, source, label=labels, group=group, run=run, time=time, training=True)
    named = None if null is None else Roster.from_arrays(label=[null]).classes[0]
    return DesignedTest(testing.design_from_data(nodes, roster, named, budgets, chosen), nodes)


def design_classifier(
    views: Views, labels: Any, *, group: Any = None, run: Any = None, time: Any = None, **settings: Any
) -> DesignedPredictor:
    chosen, budgets = _settings("classify", tuple(views), settings)
    nodes = nodes_for(sorted(views), chosen, budgets)
    roster = _offer(nodes, views, label=labels, group=group, run=run, time=time, training=True)
    return DesignedPredictor(classification.design_from_data(nodes, roster, budgets, chosen), nodes)


def design_regressor(
    views: Views, labels: Any, *, group: Any = None, run: Any = None, time: Any = None, **settings: Any
) -> DesignedPredictor:
    chosen, budgets = _settings("regress", tuple(views), settings)
    nodes = nodes_for(sorted(views), chosen, budgets)
    roster = _offer(nodes, views, label=labels, group=group, run=run, time=time, training=True, numeric=True)
    return DesignedPredictor(regression.design_regressor(nodes, roster, budgets, chosen), nodes)


def _settings(
    task: Task, names: tuple[str, ...], given: dict[str, Any]
) -> tuple[Settings, dict[str, Budget]]:
    """`dims`, `bits` and `learner` may be one value, or a value for each node."""
    by_node = {
        key: value
        for key, value in given.items()
        if key in Budget.model_fields and isinstance(value, Mapping)
    }
    if unknown := {name for values in by_node.values() for name in values} - set(names):
        raise InputError(f"There is no node {listing(sorted(unknown))} among {listing(names)}.")
    common = {key: value for key, value in given.items() if key not in by_node}
    own = {
        name: make_settings(**common, **{key: values.get(name) for key, values in by_node.items()})
        for name in names
    }
    keys = set(Budget.model_fields)
    chosen = make_settings(**common)
    chosen.require_fit_for(task)
    return chosen, {name: Budget(**own[name].model_dump(include=keys)) for name in names}


def _offer(
    nodes: MemoryNodes, views: Views, training: bool = False, numeric: bool = False, **columns: Any
) -> Roster:
    """Hand each node its view, and return the center's roster: all for training, or all for inference."""
    nodes.tables = tables_of(views)
    if not nodes.tables:
        raise InputError("There are no views; give an array for each node, by name.")
    count = next(iter(nodes.tables.values())).ids.count
    given = any(values is not None for values in columns.values())
    roster = Roster.from_arrays(numeric, **columns) if given else Roster(Ids(count))
    return roster.all_for(test=not training)
