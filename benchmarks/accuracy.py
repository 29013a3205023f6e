"""Accuracy and design bytes, as means over three seeds. Arguments: STUDY, or STUDY=BUDGET."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from measure import command, print_table


def design_and_infer(study, *flags):
    with tempfile.TemporaryDirectory() as run:
        designed = command("design", study, "--out", run, *flags)[0]
        return command("infer", run, study, "--out", run)[0] | {"bytes": designed["bytes"]}


def summary(reports):
    sizes = [report["bytes"]["design"]["up"] + report["bytes"]["design"]["down"] for report in reports]
    return (
        f"{100 * np.mean([report['accuracy'] for report in reports]):.1f}",
        f"{np.mean(sizes) / 1000:.1f} kB",
    )


def measure(argument):
    study, _, budget = argument.partition("=")
    first, seconds, memory, _ = command("simulate", study)
    default = summary([first, *(design_and_infer(study, "--seed", seed) for seed in (1, 2))])
    limited = budget and summary(
        [design_and_infer(study, "--seed", s, "--design-bytes", budget) for s in range(3)]
    )
    baselines = (f"{100 * first[key]:.1f}" for key in ("best_node_accuracy", "pooled_accuracy"))
    return (
        Path(study).name,
        *default,
        budget,
        *(limited or ("", "")),
        *baselines,
        f"{seconds:.0f} s",
        f"{memory:.0f} MB",
    )


if __name__ == "__main__":
    heading = [
        "study",
        "accuracy, %",
        "design",
        "budget",
        "within it, %",
        "spent",
        "best node, %",
        "pooled, %",
    ]
    print_table([*heading, "time", "memory"], map(measure, sys.argv[1:] or ["digits=20kB", "watch=13kB"]))
