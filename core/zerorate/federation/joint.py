"""Nodes in one process whose networks are trained together, for those who hold design rows in one place."""

from collections.abc import Iterable, Mapping

from zerorate.arrays import Integers, Matrix
from zerorate.federation.memory import MemoryNodes
from zerorate.federation.node import Node
from zerorate.learners.ensemble import Ensemble
from zerorate.learners.targets import Targets
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.tables.table import Table

JOINT_LEARNERS = ("joint", "joint-exponent")


class JointNodes(MemoryNodes):
    """The rest of the design loop is unchanged, so the parts that it leaves can go to separate nodes."""

    def __init__(self, names: Iterable[str], dims: Mapping[str, int | None]) -> None:
        super().__init__(names)
        self._dims = dims
        self._fits: dict[str, tuple[Ensemble, Matrix]] = {}

    def node(self, name: str) -> Node:
        def fit(
            table: Table, rows: Integers, targets: Targets, folds: Integers, learner: str, seed: int
        ) -> tuple[Ensemble, Matrix]:
            from zerorate.learners.joint import fit_jointly

            if not self._fits:
                ids = table.ids.at(rows)
                views = {own: (self.tables[own], self.tables[own].ids.find(ids)) for own in self.names}
                self._fits = fit_jointly(views, self._dims, targets, folds, learner == "joint-exponent", seed)
            return self._fits.pop(name)

        return Node(name, lambda _: self._table(name), self.stores[name], fit)


def nodes_for(names: Iterable[str], settings: Settings, budgets: Mapping[str, Budget]) -> MemoryNodes:
    if settings.learner in JOINT_LEARNERS:
        return JointNodes(names, {name: budget.dims for name, budget in budgets.items()})
    return MemoryNodes(names)
