"""The settings of a run: the command's flags, and the keywords of the Python interface."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field

from zerorate.errors import InputError
from zerorate.studies.schema import Budget, Count, Study, Task

Rule = Literal["fixed", "sequential", "cusum", "types"]
FeatureRule = Literal["optimal", "singular-vectors", "types", "network"]
Rate = Annotated[float, Field(ge=1e-300, lt=0.5)]

_OF_TESTS = ("rule", "error", "false_alarm")
_OF_ROWS = ("total_dims", "total_bits", "without")
_OF_ESTIMATION = ("features", "estimator", "blocks")


class Settings(Budget):
    """What the command line can set. `dims`, `bits` and `learner` here apply to every node."""

    rows: Annotated[int, Field(ge=1, le=10**15)] | None = None
    trials: Count | None = None
    design_bytes: Annotated[ByteSize, Field(ge=1)] | None = None
    design_rounds: Count | None = None
    design_rows: Annotated[int, Field(ge=16)] | None = None
    total_dims: Count | None = None
    total_bits: Count | None = None
    without: tuple[str, ...] = ()
    rule: Rule | None = None
    error: Rate | None = None
    false_alarm: Rate | None = None
    features: FeatureRule | None = None
    estimator: Literal["iterated", "one-step"] | None = None
    blocks: Annotated[int, Field(ge=1, le=100_000)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    timeout: Annotated[float, Field(gt=0, le=10**6)] = 300.0

    @property
    def shares_out(self) -> bool:
        return bool(self.total_dims or self.total_bits)

    def over(self, earlier: Self) -> Self:
        """These settings, with `earlier` filling in those that were not given."""
        given = self.model_dump(exclude_defaults=True)
        if (self.rule or "fixed") != (earlier.rule or "fixed") and self.rule is not None:
            given = dict.fromkeys(("rows", "error", "false_alarm")) | given  # they were the other rule's
        elif self.error is not None and earlier.rule in (None, "fixed"):
            given = {"rows": None} | given  # a target error asks for the batch size to be found
        return earlier.model_copy(update=given)

    def require_fit_for(self, task: Task) -> None:
        single = task in ("classify", "regress")
        owners = dict.fromkeys(_OF_TESTS, "test") | dict.fromkeys(_OF_ESTIMATION, "estimate")
        owners |= {} if single else dict.fromkeys(_OF_ROWS, "classify")
        owners |= {"rows": "test"} if single and self.rows != 1 else {}
        for key, owner in owners.items():
            if getattr(self, key) and owner != task:
                advice = "; types are --features types" if task == "estimate" and self.rule == "types" else ""
                flag = "--" + key.replace("_", "-")
                raise InputError(f"The task {task} takes no {flag}, which is for the task {owner}{advice}.")
        if self.bits and self.total_bits and self.bits > self.total_bits:
            raise InputError(f"--bits {self.bits} is more than --total-bits {self.total_bits}.")
        if self.features == "types" and (self.bits or self.dims):
            raise InputError("--features types sends whole counts, and takes no --bits or --dims.")
        if self.rule == "types" and (self.bits or self.dims or self.false_alarm):
            raise InputError("--rule types sends whole counts, and takes no --bits, --dims or --false-alarm.")

    def budgets(self, study: Study) -> dict[str, Budget]:
        """Each node's budget: the command line first, then the study."""
        keys = set(Budget.model_fields)
        common = self.model_dump(include=keys, exclude_none=True)
        own = {name: node.model_dump(include=keys) for name, node in study.nodes.items()}
        return {name: Budget(**own.get(name, {}) | common) for name in study.node_names}


def bits_of(budgets: Mapping[str, Budget]) -> dict[str, int]:
    """Nodes that are not listed send full floats."""
    return {name: budget.bits for name, budget in budgets.items() if budget.bits is not None}
