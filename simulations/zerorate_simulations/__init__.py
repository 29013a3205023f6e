"""The federation on one machine: nodes as processes, built-in examples, trials and baselines."""

import zerorate_protocol  # noqa: F401  (switches off Flower's calls home)
