"""The commands that start from a user's own files. Everything heavy is imported late."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from zerorate.errors import InputError, listing
from zerorate_cli import options as o

if TYPE_CHECKING:
    from zerorate.sections import Section

app = Typer()

_PANEL = "Your own files"
_MOST_CLASSES_SHOWN = 30


@app.command(rich_help_panel=_PANEL)
def init(
    folder: Annotated[Path, Argument(help="With a table for each node, and one of labels.")] = Path(),
) -> None:
    """Write a commented study.toml for the tables in a folder."""
    from zerorate.studies.starting import write_study
    from zerorate_cli.terminal import say

    say(f"Wrote {write_study(folder)}. Read it, then run: zerorate check {folder}")


@app.command(rich_help_panel=_PANEL)
def split(
    table: Annotated[Path, Argument(help="One table with every column, and the labels.")],
    out: Annotated[Path | None, Option(help="A new folder for the study. Default: the table's name.")] = None,
    label: Annotated[
        str | None, Option(help="The column of labels. Default: label, target or the like.")
    ] = None,
    id: Annotated[str | None, Option(help="The column of IDs. Default: id, or the rows' numbers.")] = None,
    node: Annotated[
        list[str] | None, Option(metavar="NAME=A,B,C*", help="A node and its columns. May be repeated.")
    ] = None,
    nodes: Annotated[
        int | None, Option(help="Share the columns evenly. Default: by the first word of their names, or 3.")
    ] = None,
) -> None:
    """Cut one pooled table into a federation, by groups of columns."""
    from zerorate.studies.splitting import split_table
    from zerorate_cli.terminal import say

    pairs = [text.partition("=") for text in node or []]
    groups = {name: [own.strip() for own in columns.split(",")] for name, _, columns in pairs}
    if (node and nodes) or len(groups) < len(pairs) or not all(columns for _, _, columns in pairs):
        raise InputError("Give --node NAME=COLUMN,COLUMN once for each node, or --nodes with their number.")
    out = out or Path(table.name.partition(".")[0])
    written = split_table(table, out, label, id, groups, nodes)
    say(*(f"{name}: {listing(columns)}" for name, columns in written.items()))
    say(f"Wrote the study to {out}. Next: zerorate simulate {out}")


@app.command(rich_help_panel=_PANEL)
def check(study: o.StudyName, task: o.Task = None, null: o.Null = None, json: o.Json = False) -> None:
    """Show a study's rows, overlap, column types and problems. Nothing is designed."""
    from zerorate.studies import checking
    from zerorate.studies.loading import load_study
    from zerorate_cli.terminal import show
    from zerorate_simulations.examples import locate

    report = checking.check(load_study(locate(study), task, null))
    problems = report["problems"]
    show(report, json, None if problems else "No problem was found.", _checked(report))
    if problems:
        raise InputError(" Also: ".join(problems))


def _checked(report: dict[str, Any]) -> Iterator["Section"]:
    for key in ("hypotheses", "parameters"):
        if key in report:
            yield f"The model has the {key} {listing(report[key])}."
    if "common_rows" in report:
        yield f"{report['common_rows']:,} of {report['rows']:,} rows are held by every node."
        titles = {"rows": "rows", "shared": "shared", "numeric": "numbers", "categorical": "categories"}
        titles |= {"unusable": "unusable", "empty_cells": "empty cells"}
        rows = [[name, *(_count(node.get(key)) for key in titles)] for name, node in report["nodes"].items()]
        yield [["node", *titles.values()], *rows]
    if "test_rows" in report:
        yield (
            f"The task {report['task']} would learn from {report['training_rows']:,} rows, with folds by "
            f"{report['folds']}, and be scored on {report['test_rows']:,}."
        )
    if 0 < len(report.get("classes", ())) <= _MOST_CLASSES_SHOWN:
        yield [
            ["label", "training rows"],
            *([name, f"{count:,}"] for name, count in report["classes"].items()),
        ]


def _count(found: int | list[str] | None) -> str:
    return "" if found is None else f"{found if isinstance(found, int) else len(found):,}"
