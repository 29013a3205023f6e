"""What theory allows for a study's model, by its task."""

from zerorate.estimation import limits as estimation
from zerorate.estimation.catalogue import build_family
from zerorate.models.catalogue import build_model
from zerorate.report import Report
from zerorate.studies.schema import EstimationStudy, Study
from zerorate.studies.settings import Settings
from zerorate.testing import limits as testing


def limits_of(study: Study, settings: Settings) -> Report:
    budgets, report = settings.budgets(study), {"task": study.task}
    if isinstance(study, EstimationStudy):
        settings.require_fit_for("estimate")
        family = build_family(study, settings.seed)
        return report | estimation.limits(family, family.point(study.model.theta), budgets, settings)
    settings.require_fit_for("test")  # classes are hypotheses too
    return report | testing.limits(build_model(study, settings.seed), budgets, settings)
