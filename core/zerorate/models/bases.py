"""Built-in columns of a node's variables. A feature designed at the center travels as an array over them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.errors import InputError, listing
from zerorate.tables import cells
from zerorate.tables.table import Table


def _variables(table: Table, count: int) -> list[str]:
    if table.frame.width != count:
        raise InputError(
            f"The model gives this node {count} variable(s), and {table.origin} has the columns "
            f"{listing(table.frame.columns)}; choose them, in the model's order, with columns = [...]."
        )
    return table.frame.columns


@dataclass(frozen=True)
class Indicators:
    """One column for each symbol of an alphabet."""

    symbols: int
    kind: Literal["indicators"] = "indicators"

    @property
    def constant(self) -> Vector:
        """The coefficients of the function 1."""
        return np.ones(self.symbols)

    def apply(self, table: Table, rows: Integers, mixing: Matrix) -> tuple[Matrix, int]:
        (name,) = _variables(table, 1)
        symbols = table.symbols or tuple(map(str, range(self.symbols)))
        if len(set(symbols)) != self.symbols or len(symbols) != self.symbols:
            raise InputError(
                f"The model has {self.symbols} symbols for this node, and the study lists {listing(symbols)}."
            )
        if (
            table.symbols is None
            and table.column(name).dtype.is_integer()
            and not table.column(name).has_nulls()
        ):
            codes = table.column(name, rows).to_numpy()
        else:
            codes = cells.codes(cells.words(table, name, rows), symbols)
        if (strange := (codes < 0) | (codes >= self.symbols)).any():
            raise InputError(
                f"{table.cell(int(rows[strange.argmax()]), name)}, which is not among the symbols "
                f"{listing(symbols)}; list the node's symbols, in the table's order, with symbols = [...]."
            )
        return mixing.take(codes, axis=0), 0


Basis = Indicators
