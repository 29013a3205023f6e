"""The sizes past which input is refused, before any memory is spent on it."""

from zerorate.errors import InputError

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
