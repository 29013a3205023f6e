"""Observed risk, coverage and time of `zerorate simulate`, over 2,000 trials of 2,000 rows."""

import tempfile
from pathlib import Path

import numpy as np

from measure import command, print_table

OWN = """
def sample(theta, count, generator):
    noise = generator.logistic(size=count)
    return {"a": theta[0] + noise + theta[1] * generator.normal(size=count), "b": noise}

def log_density(theta, rows):
    return -(((rows["a"] - rows["b"] - theta[0]) / theta[1]) ** 2) / 2 - theta[1].log()
"""


def study(folder, name, **keys):
    lines = "".join(f"{key} = {value!r}\n" for key, value in keys.items())
    (folder / name).write_text(f'task = "estimate"\n[model]\n{lines}')
    return folder / name


def measure(name, path, *flags):
    report, seconds, *_ = command("simulate", path, "--rows", 2000, "--trials", 2000, *flags)
    observed = f"{report['observed_risk']:.3f} ± {report['observed_risk_standard_error']:.3f}"
    risks = f"{report['risk']:.3f}", observed, f"{report['pooled_risk']:.3f}"
    return name, *risks, f"{100 * report['coverage']:.1f}", f"{seconds:.1f} s"


def rows(folder):
    for dims in (1, 2, 3):
        yield measure(f"`log-linear`, dims {dims}", "log-linear", "--dims", dims)
    yield measure("dims 3, one step", "log-linear", "--estimator", "one-step")
    yield measure("dims 1, singular vectors", "log-linear", "--features", "singular-vectors", "--dims", 1)
    yield measure("`localisation`", "localisation")
    (folder / "own.py").write_text(OWN)
    functions = {"log_density": "own.py:log_density", "sampler": "own.py:sample"}
    own = study(
        folder, "own.toml", kind="python", nodes=["a", "b"], start=[0, 1], theta=[2, 1.5], **functions
    )
    yield measure("Python, splines", own)
    yield measure("Python, networks", own, "--features", "network")
    generator = np.random.default_rng(0)
    arrays = {"matrix": generator.normal(size=(50, 20)).tolist(), "covariance": (np.eye(50) + 1).tolist()}
    nodes = [f"n{index}" for index in range(50)]
    wide = study(folder, "wide.toml", kind="gaussian", nodes=nodes, theta=list(range(20)), **arrays)
    yield measure("Gaussian, 50 nodes, 20 parameters", wide)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print_table(["model", "risk", "observed", "pooled", "coverage, %", "time"], rows(Path(name)))
