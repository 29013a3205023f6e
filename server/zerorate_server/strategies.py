"""A strategy for each task. They hand a job to the library, and hold no algorithm."""

from abc import abstractmethod
from typing import Any

from zerorate.classification import design as classification
from zerorate.classification.inference import predict
from zerorate.errors import FaultKind, InputError, NodeFaultError
from zerorate.estimation.catalogue import build_family
from zerorate.estimation.design import Estimator, design_estimator
from zerorate.estimation.inference import estimate_rows, estimate_trials
from zerorate.federation.alignment import listed_ids
from zerorate.federation.memory import WithOwnModality
from zerorate.federation.messages import DEFAULT_TABLE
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
from zerorate.tables.streamed import read_table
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

    def nodes(self, job: Job) -> Nodes:
        return self

    def roster(self, job: Job, *, numeric: bool = False) -> Roster:
        """The job's rows: numbered streams, the study's labels, or else those that a node lists."""
        if job.streams is not None:
            return Roster(Ids(sum(job.streams)))
        if job.study.labels is None:
            if job.phase == "design" and job.study.model is None:
                raise InputError(
                    "The study has no labels; add labels.csv to its folder, or [labels] to its file."
                )
            return Roster(listed_ids(self.nodes(job)))
        roster = read_roster(job.study.labels, numeric)
        named = job.phase == "infer" and job.table != DEFAULT_TABLE
        return self._of_named_table(job, roster) if named else roster

    def _of_named_table(self, job: Job, labelled: Roster) -> Roster:
        """All its rows are decided. Labels that do not hold them all as test rows are another table's."""
        try:
            ids = listed_ids(self.nodes(job))
        except NodeFaultError as fault:
            if fault.kind != FaultKind.POLICY:
                raise
            return labelled
        found = labelled.ids.find(ids.all())
        unknown = (found < 0) | (False if labelled.test is None else ~labelled.test[found])
        if not unknown.any():
            return labelled
        self.notes.append(
            f"The study's labels were not used: {unknown.sum():,} of the {ids.count:,} rows "
            f"in the table {job.table!r} are not among their test rows."
        )
        return Roster(ids)


class ClassificationStrategy(TaskStrategy):
    def design(self, job: Job) -> classification.Classifier:
        budgets = job.settings.budgets(job.study)
        if job.study.model is None:
            return classification.design_from_data(self, self.roster(job), budgets, job.settings)
        model = build_model(job.study, job.settings.seed)
        if not isinstance(model, TableModel):
            raise InputError('Only a table can be classified from its law; use task = "test" with --rows 1.')
        return classification.design_from_table(self, model, budgets, job.settings)

    def infer(self, job: Job, design: classification.Classifier, settings: Settings) -> Inference:
        return predict(self, design, self.roster(job), settings, job.save_predictions)


class RegressionStrategy(TaskStrategy):
    def design(self, job: Job) -> Regressor:
        if job.study.model is not None:
            raise InputError("Regression is designed from labelled rows, and this study has a [model].")
        return design_regressor(
            self, self.roster(job, numeric=True), job.settings.budgets(job.study), job.settings
        )

    def infer(self, job: Job, design: Regressor, settings: Settings) -> Inference:
        return predict_numbers(self, design, self.roster(job, numeric=True), settings, job.save_predictions)


class TestingStrategy(TaskStrategy):
    def design(self, job: Job) -> testing.Tester:
        budgets, labels = job.settings.budgets(job.study), job.study.labels
        if job.study.model is None:
            return testing.design_from_data(
                self, self.roster(job), labels.null if labels else None, budgets, job.settings
            )
        return testing.design_from_model(
            self, build_model(job.study, job.settings.seed), budgets, job.settings
        )

    def infer(self, job: Job, design: testing.Tester, settings: Settings) -> Inference:
        if job.streams is not None:
            return decide_streams(self, design, job.streams, settings)
        return decide_rows(self, design, self.roster(job), settings, draw_by_class=job.draw_by_class)


class EstimationStrategy(TaskStrategy):
    def design(self, job: Job) -> Estimator:
        family = build_family(job.study, job.settings.seed)
        return design_estimator(
            self.nodes(job), family, self.roster(job), job.settings.budgets(job.study), job.settings
        )

    def infer(self, job: Job, design: Estimator, settings: Settings) -> Inference:
        family, nodes = build_family(job.study, settings.seed), self.nodes(job)
        if job.streams is not None:
            return estimate_trials(nodes, family, design, sum(job.streams), settings)
        return estimate_rows(nodes, family, design, self.roster(job), settings)

    def nodes(self, job: Job) -> Nodes:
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
