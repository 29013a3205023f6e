"""One run on the SuperLink: messages go in, and each comes out as a reply or as a named failure."""

import time
from dataclasses import dataclass, field

from flwr.app import Error, Message
from flwr.common.constant import NOOP_FLWR_AID, ErrorCode
from flwr.supercore.constant import NOOP_FEDERATION_ID, TaskType
from flwr.supercore.fab import Fab
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    iterate_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import inflate_object_from_contents

from zerorate_protocol.bundle import APP_ID, RELEASE, own_bundle
from zerorate_server.deployment.presence import Member, Presence

_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass
class _Errand:
    message: Message
    member: Member
    stored_for: int | None = None  # the arrival of the node for which the message was last stored
    header: Message | None = None  # of a reply whose objects are still coming
    last_seen: float = field(default_factory=time.monotonic)


class Relay:
    def __init__(self, presence: Presence) -> None:
        self._presence, self._state = presence, presence.state
        fab_hash = self._state.store_fab(Fab("", own_bundle(), {}))
        self.run_id = self._state.create_run(
            APP_ID, RELEASE, fab_hash, {}, NOOP_FEDERATION_ID, None, NOOP_FLWR_AID, TaskType.SERVER_APP
        )
        self._task = self._state.get_run_info(run_ids=[self.run_id])[0].primary_task_id or 0
        self._state.claim_task(self._task)
        self._state.activate_task(self._task)
        self.members = {member.address: member for member in presence.members().values()}
        self._errands: dict[str, _Errand] = {}

    def keep_alive(self) -> None:
        self._state.acknowledge_task_heartbeat(self._task)

    def close(self) -> None:
        for errand in self._errands.values():
            errand.member.outbox = None
        self._state.stop_run(self.run_id)

    def push(self, message: Message) -> str:
        key = message.metadata.__dict__["_message_id"] = message.object_id  # as Flower's own grid names it
        self._errands[key] = errand = _Errand(message, self.members[message.metadata.dst_node_id])
        errand.member.rejection = ""
        return key

    def pull(self, seconds: float, grace: float) -> list[Message]:
        """The replies so far, waiting up to `seconds` for one. A node may be away for `grace` seconds."""
        deadline = time.monotonic() + seconds
        while True:
            self._presence.changed.clear()
            self._presence.members()
            replies = [reply for errand in self._errands.values() if (reply := self._advance(errand, grace))]
            for reply in replies:
                self._withdraw(self._errands.pop(reply.metadata.reply_to_message_id))
            if replies or time.monotonic() >= deadline:
                return replies
            self._presence.changed.wait(_SECONDS_BETWEEN_LOOKS)

    def _advance(self, errand: _Errand, grace: float) -> Message | None:
        member = errand.member
        if member.revoked or member.rejection:
            return _failure(errand, member.rejection or "its key was revoked")
        if not self._presence.connected(member):
            if time.monotonic() - errand.last_seen < grace:
                return None
            gone = (
                "it is not connected" if errand.stored_for is None else "it disconnected, and did not return"
            )
            return _failure(errand, f"{gone}, since {member.refusal}" if member.refusal else gone)
        errand.last_seen = time.monotonic()
        if errand.stored_for != member.arrivals:
            self._store(errand)
        if errand.header is None:
            found = self._state.get_message_res({errand.message.metadata.message_id}, self.run_id)
            errand.header = found[0] if found else None
        return errand.header and self._reply(errand, errand.header)

    @no_object_id_recompute()
    def _store(self, errand: _Errand) -> None:
        """Afresh each time that the node arrives, since it may have lost the message or half its reply."""
        self._withdraw(errand)
        message, store = errand.message, self._state.object_store
        errand.stored_for, errand.header, message.metadata.delivered_at = errand.member.arrivals, None, ""
        store.preregister(self.run_id, get_object_tree(message))
        for key, part in get_all_nested_objects(message).items():
            store.put(key, part.deflate())
        self._state.store_message_ins(message)
        errand.member.outbox = message
        errand.member.wake()

    def _withdraw(self, errand: _Errand) -> None:
        errand.member.outbox = None
        self._state.delete_messages({errand.message.metadata.message_id})
        for message in filter(None, (errand.message, errand.header)):
            self._state.object_store.delete(message.metadata.message_id)

    def _reply(self, errand: _Errand, header: Message) -> Message | None:
        """Only the content is the node's. Who sent it, and in answer to what, is the center's own record."""
        if header.has_error():
            return Message(header.error, reply_to=errand.message)
        key, store = header.metadata.message_id, self._state.object_store
        try:
            contents = {
                part.object_id: self._state.get_object(self.run_id, part.object_id) or b""
                for part in iterate_object_tree(store.get_object_tree(key))
            }
            if not all(contents.values()):
                return None
            whole = inflate_object_from_contents(key, contents)
            return Message(whole.content, reply_to=errand.message)  # type: ignore[attr-defined]
        except Exception:  # Flower's parsers raise whatever a stranger's bytes lead them to
            return _failure(errand, "its reply is not a whole Flower message")


def _failure(errand: _Errand, reason: str) -> Message:
    return Message(Error(ErrorCode.NODE_UNAVAILABLE, reason), reply_to=errand.message)
