"""The keys of a study file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ByteSize, ConfigDict, Field, ValidationInfo, field_validator

from zerorate.quantise import MOST_BITS

Task = Literal["classify", "regress", "test", "estimate"]


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


StudyPath = Annotated[Path, AfterValidator(_beside_study)]
Count = Annotated[int, Field(ge=1, strict=True)]
Bits = Annotated[int, Field(ge=1, le=MOST_BITS, strict=True)]
Draws = Annotated[int, Field(ge=1000, le=10**8, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Layout(Section):
    """How to read a file."""

    id: str = "id"
    row_order: bool = False
    columns: tuple[str, ...] | None = None
    categorical: tuple[str, ...] = ()
    symbols: tuple[str, ...] | None = None
    shape: tuple[Count, ...] | None = None
    time: str | None = None  # the column of times, which is then no feature


class Source(Layout):
    data: StudyPath


class Labels(Source):
    label: str = "label"
    null: str | None = None


class Budget(Section):
    """What one node sends for a decision, and what it learns with."""

    dims: Count | None = None
    bits: Bits | None = None
    learner: str | None = None


class NodeSection(Layout, Budget):
    data: StudyPath | None = None  # a model's rows can be drawn instead, and a deployed node has its own

    def source(self) -> Source:
        return Source.model_validate(self.model_dump(include=set(Source.model_fields)))


class ModelSection(Section):
    nodes: tuple[str, ...] = Field(min_length=1)
    priors: tuple[Annotated[float, Field(gt=0)], ...] | None = None
    null: str | None = None


class TableSection(ModelSection):
    kind: Literal["table"]
    tables: dict[str, Any]


class GaussianSection(ModelSection):
    kind: Literal["gaussian"]
    variables: tuple[Count, ...] | None = None
    means: dict[str, Any]
    covariance: Any = None
    covariances: dict[str, Any] | None = None


class PythonSection(ModelSection):
    kind: Literal["python"]
    hypotheses: tuple[str, ...]
    sampler: str
    draws: Draws | None = None


class FamilySection(Section):
    nodes: tuple[str, ...] = Field(min_length=1)
    center: str | None = None
    parameters: tuple[str, ...] | None = None
    weights: tuple[float, ...] | None = None
    start: tuple[float, ...] | float | None = None
    theta: tuple[float, ...] | float | None = None  # for drawing rows and for limits; no estimator gets it


class LogLinearSection(FamilySection):
    kind: Literal["log-linear"]
    statistics: Any
    base: Any = None


class LinearGaussianSection(FamilySection):
    kind: Literal["gaussian"]
    variables: tuple[Count, ...] | None = None
    matrix: Any
    covariance: Any
    offset: Any = None


class LocalisationSection(FamilySection):
    kind: Literal["localisation"]
    positions: Any
    noise: tuple[float, ...] | float | None = None
    shared_noise: float | None = None
    power: float | None = None
    path_loss: float | None = None
    height: float | None = None


class DensitySection(FamilySection):
    kind: Literal["python"]
    start: tuple[float, ...] | float
    log_density: str
    sampler: str
    draws: Draws | None = None


_Hypotheses = Annotated[TableSection | GaussianSection | PythonSection, Field(discriminator="kind")]
_Family = Annotated[
    LogLinearSection | LinearGaussianSection | LocalisationSection | DensitySection,
    Field(discriminator="kind"),
]


class SweepSection(Section):
    """The settings that a sweep crosses. With none, it has a default grid."""

    dims: tuple[Count, ...] = ()
    bits: tuple[Bits, ...] = ()
    rows: tuple[Count, ...] = ()
    design_bytes: tuple[Annotated[ByteSize, Field(ge=1)], ...] = ()
    total_bits: tuple[Count, ...] = ()
    learner: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    seeds: Annotated[int, Field(ge=1, le=1000)] = 3
    trials: Annotated[int, Field(ge=2)] | None = None

    @field_validator(
        "dims", "bits", "rows", "design_bytes", "total_bits", "learner", "methods", mode="before"
    )
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]


class Study(Section):
    task: Task = "classify"
    labels: Labels | None = None
    nodes: dict[str, NodeSection] = {}
    learners: dict[str, str] = {}  # "FILE.py:FUNCTION" by name; only the nodes run them
    model: _Hypotheses | None = None
    sweep: SweepSection = SweepSection()
    folder: Path = Path()  # where relative paths start; the loader sets it

    @property
    def node_names(self) -> tuple[str, ...]:
        """A model's nodes in the order of its axes; otherwise sorted, so a study's order changes nothing."""
        return tuple(sorted(self.nodes)) if self.model is None else self.model.nodes

    @property
    def center(self) -> str | None:
        """The modality that the center holds itself."""
        return None

    @property
    def senders(self) -> tuple[str, ...]:
        return tuple(name for name in self.node_names if name != self.center)

    @property
    def has_files(self) -> bool:
        return any(node.data is not None for node in self.nodes.values())

    def without_truth(self) -> Self:
        """What the center may see."""
        return self


class EstimationStudy(Study):
    task: Literal["estimate"] = "estimate"
    model: _Family  # type: ignore[assignment]

    @property
    def center(self) -> str | None:
        return self.model.center

    def without_truth(self) -> Self:
        return self.model_copy(update={"model": self.model.model_copy(update={"theta": None})})
