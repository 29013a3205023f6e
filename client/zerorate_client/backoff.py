"""Waiting between attempts to reach the center."""

import random
import time
from collections.abc import Callable

_FIRST_SECONDS, _MOST_SECONDS = 0.1, 4.0


class Backoff:
    """Twice as long each time, and jittered so that nodes do not return together."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self.reset()

    def reset(self) -> None:
        self._seconds, self._trouble = _FIRST_SECONDS, ""

    def wait(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._tell(f"{trouble} Trying again.")
        time.sleep(self._seconds * random.uniform(0.5, 1))
        self._seconds, self._trouble = min(2 * self._seconds, _MOST_SECONDS), trouble
