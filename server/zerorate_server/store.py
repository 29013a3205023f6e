"""The center's part of a design, on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from pydantic import Field

from zerorate import storage
from zerorate.classification.design import Classifier
from zerorate.errors import InputError
from zerorate.estimation.design import Estimator
from zerorate.regression.design import Regressor
from zerorate.studies.schema import EstimationStudy
from zerorate.studies.settings import Settings
from zerorate.testing.design import Tester

Design = Annotated[Classifier | Regressor | Tester | Estimator, Field(discriminator="task")]

MANIFEST = "design.json"
NODES = "nodes"  # in the folder of a run or of a deployment: one folder for each node


def folder_name(node: str) -> str:
    return quote(node, safe="").replace(".", "%2E")


@dataclass(frozen=True)
class StoredDesign:
    design: Design
    settings: Settings  # inference starts from these
    study: EstimationStudy | None = None  # an estimate needs its model; one that is code is never stored


def save_design(run: Path, stored: StoredDesign) -> None:
    storage.save(stored, run / MANIFEST)


def load_design(run: Path) -> StoredDesign:
    if not (run / MANIFEST).is_file():
        raise InputError(f"There is no design in {run}; make one with zerorate design STUDY --out {run}.")
    return storage.load(StoredDesign, run / MANIFEST)
