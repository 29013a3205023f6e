"""The center: the Flower `ServerApp`, a `Strategy` for each task, and the stored design."""

from typing import Any

import zerorate_protocol  # noqa: F401  (switches off Flower's calls home)


def __getattr__(name: str) -> Any:
    """`monitor`, imported late."""
    if name != "monitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from zerorate_server.deployment.monitor import monitor

    return monitor
