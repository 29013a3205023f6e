"""CUSUM on a study whose test runs begin normally and then have a fault: STUDY NULL_LABEL.

It gives the rows from each fault's start to its first alarm, and the false alarms before the start.
"""

import sys
from pathlib import Path

import polars as pl

from measure import print_table
from zerorate.federation.memory import MemoryNodes
from zerorate.studies.loading import load_study
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.tables.roster import read_roster
from zerorate.tables.streamed import read_table
from zerorate_simulations.baselines import joined
from zerorate_simulations.pooled import design_in_memory, infer_in_memory


def watched(study, tables):
    """The design's report, and for each run its label, delay and false alarms. `monitor` decides the same."""
    nodes, roster, settings = MemoryNodes(tables), read_roster(study.labels), Settings(rule="cusum")
    nodes.tables = tables
    design = design_in_memory(nodes, study, roster, dict.fromkeys(tables, Budget()), settings)
    decided = infer_in_memory(nodes, design, roster, settings).predictions
    alarms = decided.filter(pl.col("prediction") != study.labels.null).select(id="last_id", alarm=True)
    rows = pl.read_csv(study.labels.data).filter(split="test").join(alarms, on="id", how="left")
    faulty, alarm = pl.col("label") != study.labels.null, pl.col("alarm").fill_null(False)
    runs = rows.group_by("run").agg(
        fault=pl.col("label").sort_by("time").last(),
        delay=pl.col("time").filter(faulty & alarm).min() - pl.col("time").filter(faulty).min() + 1,
        false=(alarm & ~faulty).sum(),
    )
    return design.report, runs.sort("fault")


def main():
    study = load_study(Path(sys.argv[1]), "test", sys.argv[2])
    tables = {name: read_table(study.nodes[name].source()) for name in study.node_names}
    report, ours = watched(study, tables)
    best = max(report["worth"], key=lambda name: report["worth"][name]["alone"])
    found = [
        ours,
        watched(study, {"pooled": joined(tables, study.node_names)})[1],
        watched(study, {best: tables[best]})[1],
    ]
    cells = [
        [f"{delay or 'none'} / {false}" for delay, false in own.select("delay", "false").rows()]
        for own in found
    ]
    totals = [
        f"{own['delay'].count()} found, median {own['delay'].median():g} / {own['false'].sum()}"
        for own in found
    ]
    print_table(
        ["run", "zerorate", "pooled", f"best node ({best})"],
        [*zip(ours["fault"], *cells, strict=True), ["all", *totals]],
    )


if __name__ == "__main__":
    main()
