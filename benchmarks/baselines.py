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
    report, seconds, _ = command(*line)
    print(f"{name}: {seconds:.0f} s", file=sys.stderr)
    if name == "digits":
        shutil.copy(ROOT / "build" / "sweeps" / name / "figures" / "design.svg", ROOT / "docs" / "digits.svg")
    return name, report, against_split_learning(report["points"] + quick["points"], MEASURES["classify"])


def cells(found, cost, show):
    """Ours, then each form of split learning with its ratio to ours."""
    ours = found[OURS] and found[OURS][cost]
    others = [found[kind] and found[kind][cost] for kind in ("float32", "compressed")]
    ratios = [f"{show(own)} ({own / ours:.3g}×)" if own and ours else own and show(own) for own in others]
    return [cell or "not reached" for cell in (ours and show(ours), *ratios)]


def main():
    results = [swept(argument) for argument in sys.argv[1:] or ["digits", "watch"]]
    print_table(
        ["study", "seeds", "split learning's best", "zerorate's defaults", OURS, "float32", "compressed"],
        [
            [
                name,
                len(report["seeds"]),
                percent(found["target"]),
                percent(report["points"][0]["score"]),
                *cells(report["split_learning"], "design_bytes", size),
            ]
            for name, report, found in results
        ],
    )
    print_table(
        ["study", OURS, "float32", "compressed", "rounds: zerorate", "float32", "compressed"],
        [
            [
                name,
                *cells(found, "design_seconds", "{:.2g} s".format),
                *cells(found, "design_rounds", "{:,.0f}".format),
            ]
            for name, _, found in results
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
