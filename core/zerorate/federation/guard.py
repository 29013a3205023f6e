"""The points at which a node asks its operator's policy before anything leaves it."""

from zerorate.arrays import Integers
from zerorate.tables.spans import Spans
from zerorate.tables.streamed import AnyTable


class Guard:
    """Allows everything. A subclass refuses by raising. `name` is the one that a table is offered by."""

    fewest_rows = 0

    def admit_list(self, name: str) -> None:
        """The table's IDs are about to be sent."""

    def admit_design_rows(self, name: str, table: AnyTable, rows: Integers) -> None:
        """Columns for each of these rows are about to be sent."""

    def admit_feature(self, dims: int, columns: tuple[str, ...]) -> None:
        """A feature of these columns is about to be kept or used. A basis names no columns."""

    def admit_means(
        self, name: str, table: AnyTable, rows: Spans, sizes: Integers, design: bytes, dims: int
    ) -> None:
        """The means of consecutive batches of these rows are about to be sent."""
