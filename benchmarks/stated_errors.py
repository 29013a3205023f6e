"""Stated against observed error of tests designed from data. Arguments: studies."""

import sys
from pathlib import Path

from measure import command, print_table


def percent(value, interval=None):
    if value is None:
        return "none"
    return f"{100 * value:.1f}" + (
        f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else ""
    )


def compare(study, rows):
    report, _, _ = command("simulate", study, "--task", "test", "--rows", rows)
    pairs = zip(report["hypotheses"], report["errors"], report["stated_error_intervals"], strict=True)
    inside = {name: ends[0] <= error <= ends[1] for name, error, ends in pairs if ends and error is not None}
    missed = ", ".join(name for name, held in inside.items() if not held)
    return (
        Path(study).name,
        rows,
        percent(report["stated_mean_error"], report["stated_mean_error_interval"]),
        percent(report["mean_error"]),
        f"{sum(inside.values())} of {len(inside)}" + (f"; not {missed}" if missed else ""),
        percent(report["held_out"]["mean_error"]),
        *(
            " ".join(f"{100 * e:.0f}" for e in own["unit_errors"] or [])
            for own in (report["held_out"], report)
        ),
    )


if __name__ == "__main__":
    heading = ["study", "rows", "stated, %", "observed, %", "labels inside their interval", "held out, %"]
    heading += ["held-out units, %", "test units, %"]
    print_table(heading, (compare(study, rows) for study in sys.argv[1:] or ["watch"] for rows in (4, 16)))
