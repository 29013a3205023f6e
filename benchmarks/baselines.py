"""zerorate beside split learning and the other baselines, by the default sweep: STUDY or STUDY=SEEDS.

Sweeps are kept in build/sweeps, so a second run resumes.
"""

import shutil
import sys
from pathlib import Path

from measure import command, print_table
from zerorate.text import percent, size
from zerorate_simulations.sweep.findings import MEASURES, OURS, against_split_learning

ROOT = Path(__file__).parents[1]


def swept(argument):
    study, _, seeds = argument.partition("=")
    name = Path(study).name
    line = ("sweep", study, "--out", ROOT / "build" / "sweeps" / name, "--seeds", seeds or 3)
    quick = command(*line, "--methods", OURS, "--learner", "linear,kernel", "--bits", 8)[0]
    report, seconds, *_ = command(*line)
    print(f"{name}: {seconds:.0f} s", file=sys.stderr)
    if name == "digits":
        shutil.copy(ROOT / "build" / "sweeps" / name / "figures" / "design.svg", ROOT / "docs" / "digits.svg")
    return name, report, against_split_learning(report["points"] + quick["points"], MEASURES["classify"])


def pair(found, cost, show):
    theirs, ours = found["split-learning"][cost], found[OURS][cost]
    return f"{show(theirs)} / {show(ours)}", f"{theirs / ours:.3g}"


def main():
    results = [swept(argument) for argument in sys.argv[1:] or ["digits", "watch"]]
    print_table(
        ["study", "form", "its best", "our defaults", "bytes", "ratio", "seconds", "ratio", "rounds"],
        [
            [
                *(name, form, percent(found["best"]), percent(report["points"][0]["score"])),
                *pair(report["split_learning"][form], "design_bytes", size),
                *pair(found, "design_seconds", "{:.2g}".format),
                pair(found, "design_rounds", "{:,.0f}".format)[0],
            ]
            for name, report, forms in results
            for form, found in forms.items()
        ],
    )
    print_table(
        ["study", "baseline", "bits", "its accuracy", "ours within as many"],
        [
            [
                name,
                lead["method"],
                f"{lead['bits_per_decision']:,.0f}",
                percent(lead["score"]),
                percent(lead["ours"]),
            ]
            for name, report, _ in results
            for lead in report["beaten_by"]
        ],
    )


if __name__ == "__main__":
    main()
