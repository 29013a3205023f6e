"""The commands that set up and run a deployment. Everything heavy is imported late."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from zerorate.errors import InputError, ZerorateError
from zerorate_cli import options as o

app = Typer()

_PANEL = "Deployment"
_SECONDS_SILENT = 45  # a connected node pulls more often than this

Center = Annotated[Path, Argument(metavar="DIR/center", help="The center's folder.")]
NodeName = Annotated[str, Argument(metavar="NAME", help="The node's name.")]


@app.command(rich_help_panel=_PANEL)
def provision(
    study: o.StudyName,
    host: Annotated[str, Option(help="The name or IP address at which nodes reach the center.")],
    port: Annotated[int, Option(help="The center's port for design and inference.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets DIR/center and DIR/nodes/NAME.")],
    live_port: Annotated[int | None, Option(help="Its port for zerorate monitor. Default: the next.")] = None,
    node: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A node, if the study has only labels. May be repeated."),
    ] = None,
    key: Annotated[
        list[str] | None,
        Option(metavar="NAME=FILE", help="The public key of a node that made its own. May be repeated."),
    ] = None,
) -> None:
    """Write a folder for the center and for each node. No node's data is needed."""
    from zerorate.studies.loading import load_study
    from zerorate_cli.terminal import say
    from zerorate_server.deployment import provision as folders
    from zerorate_simulations.examples import locate

    loaded, keys = load_study(locate(study), remote=node or ()), _named_files("--key", key or [], None)
    if node and set(node) != set(loaded.senders):
        raise InputError("--node is for a study that names no nodes; add one to this with zerorate add-node.")
    added = folders.provision(loaded, folders.address_of(host, port, live_port), out, keys)
    if not added:
        say(f"{out} already has every node of this study, and was left as it is.")
        return
    say("On the center's machine:", f"  zerorate center {out / folders.CENTER}")
    say("Give each operator their own folder, over a private channel. They read its policy.toml, then run:")
    say(*(f"  zerorate node {folder} --data FILE" for folder in added.values()))
    if loaded.learners:
        say("The study's learners are code, so each operator lists them under [learners] in node.toml.")


@app.command(rich_help_panel=_PANEL)
def center(
    folder: Center,
    listen: Annotated[str | None, Option(help="The address to listen on. Default: every interface.")] = None,
) -> None:
    """Run the center, until it is stopped."""
    from zerorate_cli.terminal import log_to_terminal
    from zerorate_server.deployment.center import serve

    log_to_terminal()
    serve(folder, listen)


@app.command(rich_help_panel=_PANEL)
def node(
    folder: Annotated[Path, Argument(metavar="DIR/nodes/NAME", help="The node's folder.")],
    data: Annotated[
        list[str],
        Option(
            metavar="[NAME=]FILE",
            help="The node's table, or - for standard input. Offer more by name, for --table NAME.",
        ),
    ],
) -> None:
    """Run a node, until it is stopped. It dials the center, and needs no open port."""
    from zerorate.federation.messages import DEFAULT_TABLE
    from zerorate_cli.terminal import log_to_terminal
    from zerorate_client.service import serve

    log_to_terminal()
    serve(folder, _named_files("--data", data, DEFAULT_TABLE))


@app.command(rich_help_panel=_PANEL)
def status(
    folder: Annotated[Path, Argument(help="The folder of a center, or of a node.")], json: o.Json = False
) -> None:
    """Who is connected, and which designs each node holds. Fails if the center or node is down."""
    from zerorate_cli.terminal import show_status
    from zerorate_protocol.site import CONNECTED, SITE

    if (folder / SITE).exists():
        stamp = folder / CONNECTED
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > _SECONDS_SILENT:
            raise ZerorateError(f"The node in {folder} is not connected to its center.")
        print('{"connected": true}' if json else "Connected.")
        return
    from zerorate_server.deployment.status import status_of

    show_status(status_of(folder), json)


@app.command(rich_help_panel=_PANEL)
def keygen(folder: Annotated[Path, Argument(help="Gets node.key and node.pub.")]) -> None:
    """Make a node's key on its own machine, so that only the public half is handed over."""
    from zerorate_cli.terminal import say
    from zerorate_protocol.keys import make_key_pair
    from zerorate_protocol.site import PUBLIC_KEY

    make_key_pair(folder)
    say(f"Send {folder / PUBLIC_KEY} to the center's operator, and put the files that come back in {folder}.")


@app.command(rich_help_panel=_PANEL)
def add_node(
    folder: Center,
    name: NodeName,
    out: Annotated[Path | None, Option(help="The node's folder. Default: DIR/nodes/NAME.")] = None,
    key: Annotated[Path | None, Option(help="Its public key, if it made its own.")] = None,
) -> None:
    """Add a node, or give a revoked one a new key. The center may be running."""
    from zerorate.studies.schema import Layout
    from zerorate_cli.terminal import say
    from zerorate_server.deployment import provision as folders

    written = folders.add_node(folder, name, out, key, Layout())
    say(
        "Give its operator the folder, over a private channel. They run:",
        f"  zerorate node {written} --data FILE",
    )


@app.command(rich_help_panel=_PANEL)
def revoke(folder: Center, name: NodeName) -> None:
    """Refuse a node's key from now on. The center may be running."""
    from zerorate_cli.terminal import say
    from zerorate_server.deployment import provision as folders

    folders.revoke(folder, name)
    say(f"The key of node {name!r} is revoked.")


def _named_files(flag: str, given: list[str], unnamed: str | None) -> dict[str, Path]:
    """From NAME=FILE. A file whose own path has an equals sign is still taken whole."""
    files: dict[str, Path] = {}
    for text in given:
        name, equals, file = text.partition("=")
        if unnamed is not None and (not equals or Path(text).exists()):
            name, file = unnamed, text
        if not name or not file:
            raise InputError(f"{flag} takes NAME=FILE, not {text!r}.")
        if name in files:
            raise InputError(f"{flag} gives {name!r} twice; give each file a name of its own, as NAME=FILE.")
        files[name] = Path(file).expanduser()
    return files
