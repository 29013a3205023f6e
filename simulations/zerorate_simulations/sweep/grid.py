"""The settings at which zerorate itself is measured: those given, crossed, or else a default grid."""

from collections.abc import Sequence
from itertools import product

from zerorate.studies.schema import SweepSection
from zerorate_simulations.sweep.points import Options

DIMS, BITS = (1, 2, 4), (2, 4, 8)


def crossed(**lists: Sequence[object]) -> list[Options]:
    """Every combination of the lists that are not empty. None stands for the default."""
    given = {key: values for key, values in lists.items() if values}
    combinations = (zip(given, values, strict=True) for values in product(*given.values()))
    return [{key: value for key, value in pairs if value is not None} for pairs in combinations]


def given_grid(grid: SweepSection, rows: Sequence[int]) -> list[Options]:
    """A total of bits is shared out by the center, so it is not crossed with dims and bits."""
    shared = {
        "rows": rows,
        "design_bytes": [int(size) for size in grid.design_bytes],
        "learner": grid.learner,
    }
    each = (
        crossed(dims=grid.dims, bits=grid.bits, **shared)
        if grid.dims or grid.bits or not grid.total_bits
        else []
    )
    return each + (crossed(total_bits=grid.total_bits, **shared) if grid.total_bits else [])


def is_given(grid: SweepSection) -> bool:
    return bool(grid.dims or grid.bits or grid.design_bytes or grid.total_bits)


def named(options: Options) -> Options:
    """As a point lists them: its `design_bytes` are those spent, so the limit is `design_budget`."""
    return {"design_budget" if key == "design_bytes" else key: value for key, value in options.items()}
