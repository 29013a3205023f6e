"""The keys of a study file, and the settings of a run."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

from zerorate.errors import InputError
from zerorate.quantise import MOST_BITS

Task = Literal["classify", "test"]
Rule = Literal["fixed", "sequential", "cusum", "types"]


def _beside_study(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


StudyPath = Annotated[Path, AfterValidator(_beside_study)]
Count = Annotated[int, Field(ge=1, strict=True)]
Bits = Annotated[int, Field(ge=1, le=MOST_BITS, strict=True)]
Rate = Annotated[float, Field(ge=1e-300, lt=0.5)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class Source(Section):
    """A file, and how to read it."""

    data: StudyPath
    id: str = "id"
    row_order: bool = False
    columns: tuple[str, ...] | None = None
    categorical: tuple[str, ...] = ()
    symbols: tuple[str, ...] | None = None


class Labels(Source):
    label: str = "label"
    null: str | None = None


class Budget(Section):
    """What one node sends for a decision, and what it learns with."""

    dims: Count | None = None
    bits: Bits | None = None
    learner: str | None = None


class NodeSection(Source, Budget):
    data: StudyPath | None = None  # type: ignore[assignment]  # a model's rows can be drawn instead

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
    draws: Annotated[int, Field(ge=1000, strict=True)] | None = None


Model = Annotated[TableSection | GaussianSection | PythonSection, Field(discriminator="kind")]


class Study(Section):
    task: Task = "classify"
    labels: Labels | None = None
    nodes: dict[str, NodeSection] = {}
    model: Model | None = None
    folder: Path = Path()  # where relative paths start; the loader sets it

    @property
    def node_names(self) -> tuple[str, ...]:
        """A model's nodes in the order of its axes; otherwise sorted, so a study's order changes nothing."""
        return tuple(sorted(self.nodes)) if self.model is None else self.model.nodes

    @property
    def has_files(self) -> bool:
        return any(node.data is not None for node in self.nodes.values())


class Settings(Budget):
    """What the command line can set. `dims`, `bits` and `learner` here apply to every node."""

    rows: Annotated[int, Field(ge=1, le=10**15)] | None = None
    trials: Count | None = None
    rule: Rule | None = None
    error: Rate | None = None
    false_alarm: Rate | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    timeout: Annotated[float, Field(gt=0, le=10**6)] = 300.0

    def over(self, earlier: Self) -> Self:
        """These settings, with `earlier` filling in those that were not given."""
        given = self.model_dump(exclude_defaults=True)
        if (self.rule or "fixed") != (earlier.rule or "fixed") and self.rule is not None:
            given = {
                "rows": None,
                "error": None,
                "false_alarm": None,
            } | given  # they belonged to the other rule
        elif self.error is not None and earlier.rule in (None, "fixed"):
            given = {"rows": None} | given  # a target error asks for the batch size to be found
        return earlier.model_copy(update=given)

    def require_fit_for(self, task: Task) -> None:
        given = [key for key in ("rule", "error", "false_alarm") if getattr(self, key) is not None]
        given += ["rows"] if self.rows not in (None, 1) else []
        if task == "classify" and given:
            flag = "--" + given[0].replace("_", "-")
            raise InputError(
                f"Classification predicts single rows and takes no {flag}; design with --task test."
            )
        if self.rule == "types" and (self.bits or self.dims or self.false_alarm):
            raise InputError("--rule types sends whole counts, and takes no --bits, --dims or --false-alarm.")

    def budgets(self, study: Study) -> dict[str, Budget]:
        """Each node's budget: the command line first, then the study."""
        keys = set(Budget.model_fields)
        common = self.model_dump(include=keys, exclude_none=True)
        own = {name: node.model_dump(include=keys) for name, node in study.nodes.items()}
        return {name: Budget(**own.get(name, {}) | common) for name in study.node_names}
