"""The center: the Flower `ServerApp`, a `Strategy` for each task, and the stored design."""

import zerorate_protocol  # noqa: F401  (switches off Flower's calls home)
