"""The arguments and flags that the commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_BUDGET, _TEST, _ESTIMATE = "What each node sends", "Hypothesis tests", "Estimation"

StudyName = Annotated[
    str,
    Argument(
        metavar="STUDY",
        help="A study file, a folder with labels and a table for each node, "
        "or an example: digits, watch, shared-noise, localisation, log-linear.",
    ),
]
Run = Annotated[Path, Argument(metavar="RUN", help="The folder that zerorate design wrote.")]
Task = Annotated[
    str | None, Option(help="classify, regress, test or estimate, in place of the study's task.")
]
Seed = Annotated[int | None, Option(help="The same seed gives the same result. Default: 0.")]
Timeout = Annotated[float | None, Option(help="Seconds that a node may take to answer. Default: 300.")]
Via = Annotated[
    Path | None, Option(metavar="DIR/center", help="Use this running center's nodes, not local processes.")
]
Table = Annotated[
    str | None, Option(metavar="NAME", help="With --via: the table that nodes offer as --data NAME=FILE.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Dims = Annotated[int | None, Option(help="The most numbers for one decision.", rich_help_panel=_BUDGET)]
Bits = Annotated[
    int | None,
    Option(
        help="Bits for each number, 1 to 16. Default: 8 to classify, else whole floats.",
        rich_help_panel=_BUDGET,
    ),
]
TotalDims = Annotated[
    int | None, Option(help="Numbers for one row, shared out among the nodes.", rich_help_panel=_BUDGET)
]
TotalBits = Annotated[
    int | None, Option(help="Bits for one row, shared out among the nodes.", rich_help_panel=_BUDGET)
]
Learner = Annotated[
    str | None,
    Option(
        help="auto, linear, kernel, trees, mlp, cnn, cnn1d or a name under the study's learners; "
        "join several by +. "
        "On pooled rows: joint or joint-exponent.",
        rich_help_panel=_BUDGET,
    ),
]
DesignBytes = Annotated[
    str | None,
    Option(help="A hard budget for the design phase, such as 20000 or 20kB.", rich_help_panel=_BUDGET),
]
DesignRounds = Annotated[
    int | None, Option(help="The most rounds of learning. Default: 6.", rich_help_panel=_BUDGET)
]
DesignRows = Annotated[
    int | None,
    Option(
        help="The most rows that nodes return columns for. Default: 4,000 to 20,000.", rich_help_panel=_BUDGET
    ),
]
Without = Annotated[
    list[str] | None, Option(metavar="NODE", help="Predict with this node absent. May be repeated.")
]

Rows = Annotated[
    int | None, Option(help="Rows for one decision or estimate; for sequential and cusum, in a block.")
]
Rule = Annotated[
    str | None, Option(help="fixed (the default), sequential, cusum or types.", rich_help_panel=_TEST)
]
Error = Annotated[
    float | None, Option(help="The target error rate under each hypothesis.", rich_help_panel=_TEST)
]
FalseAlarm = Annotated[
    float | None,
    Option(help="The error rate allowed under H0; for cusum, in each block.", rich_help_panel=_TEST),
]
Null = Annotated[str | None, Option(help="The label that is H0.", rich_help_panel=_TEST)]
Trials = Annotated[
    int | None, Option(help="Decisions on rows drawn from a model. Default: 2,000; to estimate, 1.")
]

Features = Annotated[
    str | None,
    Option(help="optimal (the default), network, singular-vectors or types.", rich_help_panel=_ESTIMATE),
]
Estimator = Annotated[
    str | None, Option(help="iterated (the default) or one-step.", rich_help_panel=_ESTIMATE)
]
Blocks = Annotated[
    int | None,
    Option(
        help="Block means sent for real rows; 1 takes them as independent. Default: 256.",
        rich_help_panel=_ESTIMATE,
    ),
]
