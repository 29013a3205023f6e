"""Who is connected to a running center, and which designs each node holds."""

from contextlib import closing
from pathlib import Path

from zerorate.report import Report
from zerorate_server.deployment.console import Call, Console
from zerorate_server.deployment.members import Members


def status_of(center: Path) -> Report:
    members = Members.load(center)
    with closing(Console(center, 0)) as console:
        view = console.call(Call(kind="look"))
    nodes = {
        node.name: {"connected": node.connected, "refusal": node.refusal or None}
        | (node.profile.model_dump(exclude={"name"}) if node.profile else {})
        for node in view.nodes
    }
    return {
        "address": members.address.at(members.address.port),
        "busy": view.busy,
        "nodes": nodes,
        "revoked": sorted(set(members.revoked.values()) - members.nodes.keys()),
        "wire_bytes": view.wire_bytes,
    }
