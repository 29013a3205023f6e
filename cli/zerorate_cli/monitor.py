"""The command `monitor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zerorate_cli import options as o


def monitor(
    run: o.Run,
    via: Annotated[Path, Option(metavar="DIR/center", help="The folder of the running center.")],
    study: Annotated[
        str | None, Argument(metavar="[STUDY]", help="To estimate: the model, if it is code.")
    ] = None,
    table: o.Table = None,
    rows: Annotated[int | None, Option(help="Rows in a block. Default: the design's.")] = None,
    window: Annotated[
        float | None, Option(help="Cut blocks by the nodes' time column, at this many seconds or units.")
    ] = None,
    start: Annotated[int | None, Option(help="The first block. Default: that of the first row.")] = None,
    blocks: Annotated[int | None, Option(help="End after this many blocks.")] = None,
    bits: o.Bits = None,
    rule: o.Rule = None,
    error: o.Error = None,
    false_alarm: o.FalseAlarm = None,
    without: o.Without = None,
    timeout: Annotated[
        float | None, Option(help="Seconds for which a node may be away or behind. Default: 300.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object for each block.")] = False,
) -> None:
    """Decide on each block of rows as the nodes get it."""
    from zerorate.studies.loading import load_study
    from zerorate_cli.live_view import show_lines
    from zerorate_cli.terminal import log_to_terminal
    from zerorate_server.deployment.monitor import monitor as lines_of
    from zerorate_simulations.examples import locate

    log_to_terminal()
    lines = lines_of(
        run,
        via,
        study=None if study is None else load_study(locate(study), remote=()),
        table=table,
        window=window,
        start=start,
        blocks=blocks,
        rows=rows,
        bits=bits,
        rule=rule,
        error=error,
        false_alarm=false_alarm,
        without=without,
        timeout=timeout,
    )
    show_lines(lines, json)
