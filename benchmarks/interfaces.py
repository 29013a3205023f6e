"""Each command and each Python entry point, on a tiny and on a large input, with the linear learner."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import zerorate
from measure import best_of, command, print_table
from scale import write_study

SIZES = (300, 300_000)


def commands(base, rows):
    study, linear = write_study(base / "study", rows), ("--learner", "linear")
    pl.read_csv(study / "a.csv").with_columns(pl.read_csv(study / "labels.csv")["label"]).write_csv(
        base / "all.csv"
    )
    lines = {
        "--help": (),
        "split": (base / "all.csv", "--out", base / "split"),
        "init": (study,),
        "check": (study,),
        "design": (study, *linear, "--out", base / "run"),
        "infer": (base / "run", study, "--out", base / "run"),
        "simulate": (study, *linear),
        "sweep": (
            study,
            *linear,
            "--bits",
            "4,8",
            "--methods",
            "zerorate",
            "--seeds",
            1,
            "--out",
            base / "sweep",
        ),
        "provision": (study, "--host", "localhost", "--port", 9092, "--out", base / "fed"),
    }
    return {f"zerorate {name}": command(name, *flags, as_json=False).seconds for name, flags in lines.items()}


def calls(rows):
    generator = np.random.default_rng(0)
    labels = generator.integers(0, 2, rows)
    views = {name: generator.normal(size=(rows, 10)) + 0.2 * labels[:, None] for name in "abc"}
    family = zerorate.LinearGaussian.of(np.ones((30, 1)), np.eye(30), list(views), variables=[10] * 3)
    times = {}

    def timed(name, function):
        times[name], result = best_of(2, function)
        return result

    classifier = timed(
        "design_classifier", lambda: zerorate.design_classifier(views, labels, learner="linear")
    )
    timed("predict", lambda: classifier.predict(views))
    timed("design_regressor", lambda: zerorate.design_regressor(views, views["a"][:, 0], learner="linear"))
    test = timed("design_test", lambda: zerorate.design_test(views, labels, learner="linear"))
    timed("decide", lambda: test.decide(views))
    estimator = timed("design_estimator", lambda: zerorate.design_estimator(family, views))
    timed("estimate", lambda: estimator.estimate(views))
    timed(
        "FederatedClassifier.fit", lambda: zerorate.FederatedClassifier(learner="linear").fit(views, labels)
    )
    return times


if __name__ == "__main__":
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(commands(Path(scratch), size) | calls(size))
    print_table(
        ["", *(f"{size:,} rows" for size in SIZES)],
        ([f"`{name}`", *(f"{own[name]:.2f} s" for own in columns)] for name in columns[0]),
    )
