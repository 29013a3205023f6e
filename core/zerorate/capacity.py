"""The sizes past which input is refused, before any memory is spent on it."""

from zerorate.errors import InputError

MOST_NODES = 1_000
MOST_ROWS = 200_000_000  # of one table, whose IDs are held in memory
MOST_COLUMNS = 100_000  # of one table
MOST_CELLS_HELD = 1_000_000_000  # of the rows that a node learns from
MOST_BYTES_IN_A_LINE = 1 << 26
MOST_BYTES_UNPACKED = 1 << 32  # of a workbook or an array, which is read whole
MOST_UNKNOWNS = 10_000  # of a linear learner: the fewer of its rows and its encoded columns
MOST_CLASSES = 256
MOST_HYPOTHESES = 64  # a test compares every pair
MOST_TABLE_CELLS = 20_000_000  # over all hypotheses
MOST_MODEL_COLUMNS = 6_000  # symbols or basis functions over all nodes: the solvers hold a square of them
MOST_SAMPLED_VALUES = 200_000_000  # draws × columns × hypotheses, of a user's sampler
MOST_MESSAGE_BYTES = 1 << 28
MOST_MESSAGE_VALUES = 1 << 27
MOST_DRAWN_VALUES = 2_000_000_000  # rows times variables in one simulation


def require_within(size: float, limit: int, what: str, advice: str) -> None:
    """Refuse a size past its limit. `what` has a place, `{}`, for the size."""
    if size > limit:
        raise InputError(f"{what.replace('{}', f'{size:,.0f}')}, and the limit is {limit:,}; {advice}.")
