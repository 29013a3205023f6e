"""Who may connect to the center, and who has. It keeps the SuperLink's state in step with `Members`."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flwr.app import Message
from flwr.common.constant import NOOP_ACCOUNT_NAME, NOOP_FLWR_AID
from flwr.server.superlink.linkstate import LinkStateFactory
from flwr.supercore.constant import FLWR_IN_MEMORY_DB_NAME, NodeStatus
from flwr.supercore.object_store import ObjectStoreFactory
from flwr.superlink.federation import NoOpFederationManager

from zerorate.errors import InputError
from zerorate_protocol.bundle import RELEASE
from zerorate_protocol.fleet import Profile
from zerorate_server.deployment.members import MEMBERS, Members

LOGGER = logging.getLogger("zerorate.center")


class RefusalError(Exception):
    def __init__(self, reason: str, *, twin: bool = False) -> None:
        super().__init__(reason)
        self.twin = twin


@dataclass
class Member:
    name: str
    address: int  # Flower's node ID
    instance: str = ""
    arrivals: int = 0
    profile: Profile | None = None
    refusal: str = ""  # why its last attempt to connect was turned away
    rejection: str = ""  # why its reply to the message in `outbox` was
    revoked: bool = False
    wake: Callable[[], object] = lambda: None  # ends the wait of its open pull
    outbox: Message | None = None

    def undelivered(self) -> bool:
        return self.outbox is not None and not self.outbox.metadata.delivered_at


class Presence:
    def __init__(self, folder: Path) -> None:
        self.factory = LinkStateFactory(FLWR_IN_MEMORY_DB_NAME, NoOpFederationManager(), ObjectStoreFactory())
        self.state = self.factory.state()
        self.changed = threading.Event()  # a node has been heard from
        self.revoked: dict[str, str] = {}
        self._folder = folder
        self._lock = threading.Lock()
        self._version: tuple[int, int] | None = None
        self._members: dict[str, Member] = {}

    def members(self) -> dict[str, Member]:
        """By public key. Additions and revocations apply at once."""
        with self._lock, suppress(OSError, InputError):  # the last good record stands
            status = (self._folder / MEMBERS).stat()
            if self._version != (status.st_ino, status.st_mtime_ns):
                self._follow(Members.load(self._folder))
                self._version = status.st_ino, status.st_mtime_ns
        return self._members

    def _follow(self, record: Members) -> None:
        earlier, members = dict(self._members), dict[str, Member]()
        for name, key in record.nodes.items():
            if key not in earlier:
                address = self.state.create_node(NOOP_FLWR_AID, NOOP_ACCOUNT_NAME, key.encode(), 0, name=name)
                earlier[key] = Member(name, address)
            members[key] = earlier.pop(key)
        self._members, self.revoked = members, record.revoked
        for member in earlier.values():
            LOGGER.info("The key of node %r was revoked", member.name)
            member.revoked = True
            self.state.delete_node(NOOP_FLWR_AID, member.address)
            member.wake()

    def connected(self, member: Member) -> bool:
        return bool(self.state.get_node_info(node_ids=[member.address], statuses=[NodeStatus.ONLINE]))

    def arrive(self, member: Member, instance: str, profile: Profile | None) -> None:
        """Before Flower activates a node, which it does only for one that is offline."""
        if profile is not None and profile.name != member.name:
            raise self._refuse(
                member, f"the key of node {member.name!r} claimed the name {profile.name!r:.80}"
            )
        if profile is not None and profile.release != RELEASE:
            raise self._refuse(
                member, f"the node runs zerorate {profile.release:.40}, and the center {RELEASE}"
            )
        if self.connected(member) and instance != member.instance:
            raise RefusalError(f"another process is connected as {member.name!r}", twin=True)
        self.state.deactivate_node(member.address)
        member.instance, member.profile, member.refusal = instance, profile, ""
        member.arrivals += 1
        member.wake()
        LOGGER.info("Node %r connected", member.name)

    def leave(self, member: Member) -> None:
        if self.state.deactivate_node(member.address):
            LOGGER.info("Node %r disconnected", member.name)

    def reject(self, member: Member, reason: str) -> RefusalError:
        LOGGER.warning("Refused a reply of node %r: %s", member.name, reason)
        member.rejection = reason
        return RefusalError(reason)

    def _refuse(self, member: Member, reason: str) -> RefusalError:
        LOGGER.warning("Refused node %r: %s", member.name, reason)
        member.refusal = reason
        return RefusalError(reason)
