"""Stated against observed error of tests designed from data. Arguments: studies."""

import sys
import tempfile
from pathlib import Path

from measure import command, print_table


def percent(value, interval=None):
    if value is None:
        return "none"
    return f"{100 * value:.1f}" + (
        f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else ""
    )


def reports(study):
    with tempfile.TemporaryDirectory() as run:
        command("design", study, "--task", "test", "--out", run)
        return [command("infer", run, study, "--rows", rows, "--out", run)[0] for rows in (4, 16)]


def compare(study, report):
    pairs = zip(report["hypotheses"], report["errors"], report["stated_error_intervals"], strict=True)
    stated = [(error, *ends) for _, error, ends in pairs if ends and error is not None]
    above, below = sum(e > high for e, _, high in stated), sum(e < low for e, low, _ in stated)
    return (
        Path(study).name,
        report["rows"],
        percent(report["stated_mean_error"], report["stated_mean_error_interval"]),
        percent(report["mean_error"]),
        f"{below} / {len(stated) - above - below} / {above}" if stated else "none",
        percent(report["held_out"]["mean_error"]),
    )


if __name__ == "__main__":
    heading = ["study", "rows", "stated, %", "observed, %", "labels below / inside / above", "held out, %"]
    print_table(
        heading, (compare(study, own) for study in sys.argv[1:] or ["watch"] for own in reports(study))
    )
