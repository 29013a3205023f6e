"""The center's live port. It checks who has dialled, and joins each stream to a monitor's connection."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, Full, Queue

import grpc
from cryptography import x509
from flwr.supercore.primitives.asymmetric import public_key_to_bytes

from zerorate.errors import InputError
from zerorate_protocol.fleet import INSTANCE_HEADER
from zerorate_protocol.site import AUTHORITY
from zerorate_protocol.stream import METHOD, OPTIONS, SERVICE
from zerorate_server.deployment.members import CERTIFICATE, PRIVATE_KEY
from zerorate_server.deployment.presence import Member, Presence
from zerorate_server.deployment.wire import WireMeter

_MOST_STREAMS = 4096
_SECONDS_BETWEEN_CHECKS = 0.5


class Stream:
    """One node's stream. It ends when either side does, or when the node's key is revoked."""

    def __init__(self, member: Member, replies: Iterator[bytes]) -> None:
        self._member, self._replies = member, replies
        self._requests: Queue[bytes] = Queue(64)
        self._ended = threading.Event()

    @property
    def open(self) -> bool:
        return not self._ended.is_set() and not self._member.revoked

    def end(self) -> None:
        self._ended.set()
        with suppress(Full):
            self._requests.put_nowait(b"")

    def requests(self) -> Iterator[bytes]:
        while self.open:
            with suppress(Empty):
                if request := self._requests.get(timeout=_SECONDS_BETWEEN_CHECKS):
                    yield request

    def join(self, monitor: Connection) -> None:
        """Until the stream ends. A monitor that does not read holds the node back, through gRPC's window."""
        upward = threading.Thread(target=self._pass_replies, args=(monitor,), daemon=True)
        upward.start()
        with suppress(EOFError, OSError, Full):
            while self.open:
                if monitor.poll(0.05):
                    self._requests.put(monitor.recv_bytes(), timeout=60)
        self.end()
        upward.join()

    def _pass_replies(self, monitor: Connection) -> None:
        with suppress(grpc.RpcError, OSError):
            for reply in self._replies:
                if self._member.revoked:
                    break
                monitor.send_bytes(reply)
        self.end()


class LivePort:
    def __init__(self, folder: Path, presence: Presence, interface: str, port: int) -> None:
        self.meter = WireMeter(port)
        self._presence = presence
        self._idle: dict[str, Stream] = {}
        handler = grpc.method_handlers_generic_handler(
            SERVICE, {METHOD: grpc.stream_stream_rpc_method_handler(self._serve)}
        )
        self._server = grpc.server(ThreadPoolExecutor(_MOST_STREAMS), [handler], None, OPTIONS, _MOST_STREAMS)
        key, certificate, authority = (
            (folder / name).read_bytes() for name in (PRIVATE_KEY, CERTIFICATE, AUTHORITY)
        )
        credentials = grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)
        try:
            self._server.add_secure_port(
                f"[{interface}]:{port}" if ":" in interface else f"{interface}:{port}", credentials
            )
        except RuntimeError:
            raise InputError(
                f"The center cannot listen on {interface}, port {port}, which is its live port."
            ) from None
        self._server.start()

    def close(self) -> None:
        self._server.stop(None).wait()

    def take(self, name: str) -> Stream | None:
        stream = self._idle.pop(name, None)
        return stream if stream is not None and stream.open else None

    def _serve(self, replies: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        """Only for the process that the Fleet port has let in, where its name and release were checked."""
        key = x509.load_pem_x509_certificate(context.auth_context()["x509_pem_cert"][0]).public_key()
        member = self._presence.members().get(public_key_to_bytes(key).decode())  # type: ignore[arg-type]
        instance = dict(context.invocation_metadata()).get(INSTANCE_HEADER)
        if member is None or instance != member.instance or not self._presence.connected(member):
            context.abort(
                grpc.StatusCode.UNAUTHENTICATED, "this key is revoked, or its node is not connected"
            )
            return
        stream, earlier = Stream(member, replies), self._idle.get(member.name)
        self._idle[member.name] = stream
        if earlier is not None:
            earlier.end()
        if context.add_callback(stream.end):
            yield from stream.requests()
