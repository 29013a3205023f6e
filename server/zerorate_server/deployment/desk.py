"""The center's end of the console. It serves any number of commands, and one run at a time."""

import socket
import threading
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

from zerorate_protocol.carrier import from_bytes, to_bytes
from zerorate_server.deployment.console import Call, NodeView, View
from zerorate_server.deployment.live import LivePort
from zerorate_server.deployment.presence import Presence
from zerorate_server.deployment.relay import Relay
from zerorate_server.deployment.wire import WireMeter


class Desk:
    def __init__(self, presence: Presence, meter: WireMeter, live: LivePort) -> None:
        self._presence, self._meter, self._live = presence, meter, live
        self._running = threading.Lock()  # nodes keep one job's rows and drafts

    def serve(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                connection = Connection(listener.accept()[0].detach())
                threading.Thread(target=self._attend, args=(connection,), daemon=True).start()

    def _attend(self, connection: Connection) -> None:
        relay = None
        with connection, suppress(EOFError, OSError), ExitStack() as ending:
            while True:
                if relay is not None:
                    relay.keep_alive()
                if not connection.poll(5):
                    continue
                call, view = Call.model_validate_json(connection.recv_bytes()), View()
                if call.kind == "meter":
                    connection.send_bytes(View(wire_bytes=self._live.meter.read()).model_dump_json().encode())
                    continue
                if call.kind == "attach" and (stream := self._live.take(call.node)):
                    ending.callback(stream.end)
                    connection.send_bytes(View(attached=True).model_dump_json().encode())
                    stream.join(connection)
                    return
                if call.kind == "begin" and self._running.acquire(timeout=call.seconds):
                    ending.callback(self._running.release)
                    relay = Relay(self._presence)
                    ending.callback(relay.close)
                elif relay is not None and call.kind == "push":
                    view.keys = [relay.push(from_bytes(message)) for message in call.messages]
                elif relay is not None and call.kind == "pull":
                    view.messages = [to_bytes(reply) for reply in relay.pull(call.seconds, call.grace)]
                connection.send_bytes(self._completed(view, call, relay).model_dump_json().encode())

    def _completed(self, view: View, call: Call, relay: Relay | None) -> View:
        members = self._presence.members() if relay is None else relay.members
        view.nodes = [
            NodeView(
                name=member.name,
                address=member.address,
                connected=self._presence.connected(member),
                refusal=member.refusal,
                profile=member.profile,
            )
            for member in members.values()
        ]
        view.run_id, view.busy = (0, self._running.locked()) if relay is None else (relay.run_id, False)
        view.wire_bytes = self._meter.read() if call.kind in ("look", "begin") else None
        return view
