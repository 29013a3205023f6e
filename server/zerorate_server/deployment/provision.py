"""Writing the folders of a deployment, and changing who belongs to it. No node's data is opened."""

import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path

import tomli_w
from flwr.supercore.primitives.asymmetric import public_key_to_bytes
from pydantic import ValidationError

from zerorate.errors import InputError, suggestion
from zerorate.storage import write_atomically
from zerorate.studies.schema import Layout, Study
from zerorate_protocol import site
from zerorate_protocol.keys import read_public_key, write_new_key
from zerorate_protocol.site import Address, Site
from zerorate_server.deployment.certificates import Authority
from zerorate_server.deployment.members import CERTIFICATE, MEMBERS, PRIVATE_KEY, Members
from zerorate_server.outputs import require_writable
from zerorate_server.store import NODES, folder_name

CENTER = "center"

_HOST_NAME = re.compile(r"[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9])?")


def address_of(host: str, port: int, live_port: int | None) -> Address:
    host = host.strip("[]").lower()
    try:
        reachable = not ipaddress.ip_address(host).is_unspecified
    except ValueError:
        reachable = bool(_HOST_NAME.fullmatch(host))
    if not reachable:
        raise InputError(
            f"--host must be the name or IP address at which nodes reach the center, not {host!r}."
        )
    try:
        address = Address(host=host, port=port, live_port=port + 1 if live_port is None else live_port)
    except ValidationError:
        raise InputError(
            "--port and --live-port, which is by default the next, must be 1 to 65535."
        ) from None
    if address.port == address.live_port:
        raise InputError("--port and --live-port must differ.")
    return address


def provision(study: Study, address: Address, out: Path, keys: Mapping[str, Path]) -> dict[str, Path]:
    """The folder of each node that was added. Run again, it adds only those that it has never had."""
    for name in keys.keys() - set(study.senders):
        raise InputError(f"--key names {name!r}, which is not a node; {suggestion(name, study.senders)}")
    for path in keys.values():
        read_public_key(path)
    require_writable(out)
    center = out / CENTER
    if not (center / MEMBERS).exists():
        _private_folder(center)
        certificate = Authority.create(center).for_center(
            address.host, write_new_key(center / PRIVATE_KEY).public_key()
        )
        write_atomically(center / CERTIFICATE, certificate)
        Members(address=address).save(center)
    members = Members.load(center)
    if members.address != address:
        raise InputError(
            f"{out} holds a deployment at {members.address.at(members.address.port)}, and its keys are "
            "never replaced; use another --out."
        )
    added = {}
    for name in study.senders:
        if name not in members.nodes and name not in members.revoked.values():
            layout = (
                study.nodes[name].model_dump(include=set(Layout.model_fields)) if name in study.nodes else {}
            )
            added[name] = add_node(
                center,
                name,
                out / NODES / folder_name(name),
                keys.get(name),
                Layout(**layout),
                lists_ids=study.labels is None,
            )
    return added


def add_node(
    center: Path, name: str, out: Path | None, key: Path | None, layout: Layout, *, lists_ids: bool = False
) -> Path:
    """With `key`, a public one, the folder has no private key. A folder's own settings are kept."""
    members, folder = Members.load(center), out or center.resolve().parent / NODES / folder_name(name)
    if not name or name in members.nodes:
        raise InputError(
            f"A new node needs a name of its own; to give {name!r} another key, revoke it first."
        )
    if (folder / site.SITE).exists() and name not in members.revoked.values():
        raise InputError(f"{folder} is already a node's folder; use another --out.")
    public = None if key is None else read_public_key(key)
    if public is not None and public_key_to_bytes(public).decode() in {
        *members.nodes.values(),
        *members.revoked,
    }:
        raise InputError(f"{key} is the key of another node, or was revoked; make a new one.")
    _private_folder(folder)
    public = public or write_new_key(folder / site.PRIVATE_KEY).public_key()
    write_atomically(folder / site.CERTIFICATE, Authority.of(center).for_node(public))
    write_atomically(folder / site.AUTHORITY, (center / site.AUTHORITY).read_bytes())
    policy = Path(__file__).with_name(site.POLICY).read_text(encoding="utf-8")
    settings = {
        site.POLICY: policy.replace('= "named"', '= "always"') if lists_ids else policy,
        site.SITE: tomli_w.dumps(
            Site(name=name, center=members.address, table=layout).model_dump(exclude_defaults=True)
        ),
    }
    for file, text in settings.items():
        if not (folder / file).exists():
            write_atomically(folder / file, text.encode())
    members.nodes[name] = public_key_to_bytes(public).decode()
    members.save(center)
    return folder


def revoke(center: Path, name: str) -> None:
    members = Members.load(center)
    if name not in members.nodes:
        raise InputError(f"The center has no node {name!r}; {suggestion(name, members.nodes)}")
    members.revoked[members.nodes.pop(name)] = name
    members.save(center)


def _private_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
