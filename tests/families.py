"""One model of each family, with the parameters at which its rows are drawn."""

import numpy as np
import torch

import zerorate
from zerorate.estimation.catalogue import build_family
from zerorate.studies.loading import load_study
from zerorate_simulations.examples import locate


def example(name):
    study = load_study(locate(name))
    return build_family(study), np.array(study.model.theta)


def linear_gaussian(nodes=3, variables=4, parameters=2, **roles):
    """The last node sees only noise, which the others suffer too."""
    generator, size = np.random.default_rng(0), nodes * variables
    matrix, loadings = generator.normal(size=(size, parameters)), generator.normal(size=(size, 3))
    matrix[-variables:] = 0
    names = [f"n{index}" for index in range(nodes)]
    covariance = 3 * loadings @ loadings.T + np.eye(size)
    family = zerorate.LinearGaussian.of(matrix, covariance, names, [variables] * nodes, **roles)
    return family, generator.normal(size=parameters) * 10


def sample(theta, count, generator):
    noise = generator.logistic(size=count)
    return {"a": theta[0] + noise + theta[1] * generator.normal(size=count), "b": noise}


def log_density(theta, rows):
    return -(((rows["a"] - rows["b"] - theta[0]) / theta[1]) ** 2) / 2 - torch.log(theta[1])


def own_family(**options):
    """`b` is the noise that `a` suffers. The parameters are a's level, and the deviation of its own noise."""
    options = {"start": [0, 1], "draws": 200_000} | options
    return zerorate.Density.of(log_density, sample, ["a", "b"], **options), np.array([2.0, 1.5])


FAMILIES = {
    "log-linear": lambda: example("log-linear"),
    "localisation": lambda: example("localisation"),
    "gaussian": linear_gaussian,
    "python": own_family,
}
