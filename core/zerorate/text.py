"""Numbers and names as a reader sees them."""

import math
from collections.abc import Sequence


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def figure(value: float | None) -> str:
    if value is None:
        return "none"
    return "infinite" if math.isinf(value) else f"{value:.4g}"


def percent(value: float | None) -> str:
    return "none" if value is None else f"{100 * value:.1f}%"


def chance(value: float | None, interval: Sequence[float] | None = None) -> str:
    """A probability, with its interval if it has one."""
    if value is None:
        return "none"
    if interval is None or interval[0] == interval[1]:
        return f"{value:.3g}"
    if interval[1] < 1.1 * value:
        return f"{value:.3g} ± {max(interval[1] / value - 1, 0.01):.0%}"
    low = interval[0] if interval[0] > value / 1000 else 0
    return f"{value:.3g} ({low:.2g} to {interval[1]:.2g})"


def size(count: float) -> str:
    for unit, scale in (("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count:.0f} B"
