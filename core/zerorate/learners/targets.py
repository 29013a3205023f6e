"""Labels as the numbers that a learner fits."""

import numpy as np
from scipy.linalg import helmert

from zerorate.arrays import Integers, Matrix


def target_count(classes: int) -> int:
    return 1 if classes == 2 else classes


def targets_of(labels: Integers) -> Matrix:
    """A centred indicator for each class; for two classes, for the second alone."""
    classes = int(labels.max()) + 1
    indicators = (labels[:, None] == np.arange(classes - target_count(classes), classes)).astype(np.float64)
    return indicators - indicators.mean(axis=0)


def contrasts(targets: int) -> Matrix:
    """An orthonormal basis of what can vary: predicted indicators sum to 0, but for rounding noise."""
    return np.ones((1, 1)) if targets == 1 else helmert(targets).T


def class_scores(targets: int) -> Matrix:
    """From predicted targets to a score for each class."""
    return np.array([[-1.0, 1.0]]) if targets == 1 else np.eye(targets)
