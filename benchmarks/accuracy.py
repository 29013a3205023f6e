"""Accuracy, bytes and time of `zerorate simulate`, as a mean over three seeds. Arguments: studies."""

import sys
from pathlib import Path

import numpy as np

from measure import command, print_table


def measure(study):
    reports, seconds, _ = zip(*(command("simulate", study, "--seed", seed) for seed in range(3)), strict=True)
    keys = ("accuracy", "best_node_accuracy", "pooled_accuracy")
    design = np.mean([r["bytes"]["design"]["up"] + r["bytes"]["design"]["down"] for r in reports])
    return (
        Path(study).name,
        *(f"{100 * np.mean([report[key] for report in reports]):.1f}" for key in keys),
        f"{design / 1000:.1f} kB",
        reports[0]["bits_per_decision"],
        f"{np.mean(seconds):.1f} s",
    )


if __name__ == "__main__":
    heading = ["study", "zerorate, %", "best node, %", "pooled, %", "design", "bits for a decision", "time"]
    print_table(heading, map(measure, sys.argv[1:] or ["digits", "watch"]))
