"""A strategy for each task. They hand a job to the library, and hold no algorithm."""

from abc import abstractmethod
from typing import Any

from zerorate.classification import design as classification
from zerorate.classification.inference import predict
from zerorate.errors import InputError
from zerorate.estimation.catalogue import build_family
from zerorate.estimation.design import Estimator, design_estimator
from zerorate.estimation.inference import estimate_rows, estimate_trials
from zerorate.federation.memory import WithOwnModality
from zerorate.federation.nodes import Nodes
from zerorate.models.catalogue import build_model
from zerorate.models.table import TableModel
from zerorate.regression.design import Regressor, design_regressor
from zerorate.regression.inference import predict_numbers
from zerorate.report import Inference
from zerorate.studies.schema import Task
from zerorate.studies.settings import Settings
from zerorate.tables.ids import Ids
from zerorate.tables.roster import Roster, read_roster
from zerorate.tables.table import read_table
from zerorate.testing import design as testing
from zerorate.testing.inference import decide_rows, decide_streams
from zerorate_server.job import Job
from zerorate_server.rounds import RoundStrategy
from zerorate_server.store import Design


class TaskStrategy(RoundStrategy):
    @abstractmethod
    def design(self, job: Job) -> Design: ...

    @abstractmethod
    def infer(self, job: Job, design: Any, settings: Settings) -> Inference: ...


class ClassificationStrategy(TaskStrategy):
    def design(self, job: Job) -> classification.Classifier:
        budgets = job.settings.budgets(job.study)
        if job.study.model is None:
            return classification.design_from_data(self, _roster(job), budgets, job.settings)
        model = build_model(job.study, job.settings.seed)
        if not isinstance(model, TableModel):
            raise InputError('Only a table can be classified from its law; use task = "test" with --rows 1.')
        return classification.design_from_table(self, model, budgets, job.settings)

    def infer(self, job: Job, design: classification.Classifier, settings: Settings) -> Inference:
        return predict(self, design, _roster(job), settings, job.table)


class RegressionStrategy(TaskStrategy):
    def design(self, job: Job) -> Regressor:
        if job.study.model is not None:
            raise InputError("Regression is designed from labelled rows, and this study has a [model].")
        return design_regressor(
            self, _roster(job, numeric=True), job.settings.budgets(job.study), job.settings
        )

    def infer(self, job: Job, design: Regressor, settings: Settings) -> Inference:
        return predict_numbers(self, design, _roster(job, numeric=True), settings, job.table)


class TestingStrategy(TaskStrategy):
    def design(self, job: Job) -> testing.Tester:
        budgets, labels = job.settings.budgets(job.study), job.study.labels
        if job.study.model is None:
            return testing.design_from_data(
                self, _roster(job), labels.null if labels else None, budgets, job.settings
            )
        return testing.design_from_model(
            self, build_model(job.study, job.settings.seed), budgets, job.settings
        )

    def infer(self, job: Job, design: testing.Tester, settings: Settings) -> Inference:
        if job.streams is not None:
            return decide_streams(self, design, job.streams, settings, job.table)
        return decide_rows(self, design, _roster(job), settings, job.table, draw_by_class=job.draw_by_class)


class EstimationStrategy(TaskStrategy):
    def design(self, job: Job) -> Estimator:
        family = build_family(job.study, job.settings.seed)
        return design_estimator(
            self._with_own(job), family, _roster(job), job.settings.budgets(job.study), job.settings
        )

    def infer(self, job: Job, design: Estimator, settings: Settings) -> Inference:
        family, nodes = build_family(job.study, settings.seed), self._with_own(job)
        if job.streams is not None:
            return estimate_trials(nodes, family, design, sum(job.streams), settings, job.table)
        return estimate_rows(nodes, family, design, _roster(job), settings, job.table)

    def _with_own(self, job: Job) -> Nodes:
        if job.study.center is None:
            return self
        source = job.own or job.study.nodes[job.study.center].source()
        return WithOwnModality(self, job.study.center, read_table(source))


STRATEGIES: dict[Task, type[TaskStrategy]] = {
    "classify": ClassificationStrategy,
    "regress": RegressionStrategy,
    "test": TestingStrategy,
    "estimate": EstimationStrategy,
}


def _roster(job: Job, *, numeric: bool = False) -> Roster:
    if job.streams is not None:
        return Roster(Ids(sum(job.streams)))
    source = job.rows or job.study.labels
    if source is None:
        raise InputError("The study has no labels; add labels.csv to its folder, or [labels] to its file.")
    return read_roster(source, numeric)
