"""Progress goes through `logging`, so the library prints nothing and any front end can show it."""

import logging

LOGGER = logging.getLogger("zerorate.progress")


def announce(step: str) -> None:
    LOGGER.info(step)
