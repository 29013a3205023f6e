"""What theory allows for a study's model, by its task."""

from zerorate.models.catalogue import build_model
from zerorate.report import Report
from zerorate.studies.schema import Settings, Study
from zerorate.testing.limits import limits


def limits_of(study: Study, settings: Settings) -> Report:
    """Classes are hypotheses too, so the questions of a test can be asked of either task."""
    settings.require_fit_for("test")
    return {"task": study.task} | limits(build_model(study, settings.seed), settings.budgets(study), settings)
