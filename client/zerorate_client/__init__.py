"""A node: the Flower `ClientApp`, its store, its logs and its operator's policy."""

import zerorate_protocol  # noqa: F401  (switches off Flower's calls home)
