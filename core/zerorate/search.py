"""Searches over one setting, for functions that are dear to evaluate."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Result = TypeVar("Result")


def climb(
    evaluate: Callable[[float], Result], grid: Sequence[float], start: int, score: Callable[[Result], float]
) -> Result:
    """Walk along `grid` from index `start` for as long as the score rises."""
    best, index = evaluate(grid[start]), start
    for direction in (1, -1):
        while 0 <= index + direction < len(grid):
            candidate = evaluate(grid[index + direction])
            if score(candidate) <= score(best):
                break
            best, index = candidate, index + direction
        if index != start:
            break
    return best
