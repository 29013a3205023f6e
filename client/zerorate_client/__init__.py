"""A node: the Flower `ClientApp`, its store and its log."""

import zerorate_protocol  # noqa: F401  (switches off Flower's calls home)
