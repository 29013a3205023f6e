"""A node's live streams. It keeps one idle, and opens another as soon as a monitor takes that."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import grpc

from zerorate.federation.messages import Fault, Reply
from zerorate.live.feed import Feed
from zerorate_client import answers
from zerorate_client.backoff import Backoff
from zerorate_client.config import NodeConfig
from zerorate_client.home import Home
from zerorate_client.tables import shown, source_of
from zerorate_protocol.codec import decode
from zerorate_protocol.fleet import INSTANCE_HEADER
from zerorate_protocol.site import AUTHORITY, CERTIFICATE, PRIVATE_KEY
from zerorate_protocol.stream import METHOD, OPTIONS, SERVICE

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.001, 0.02  # between looks at the file, in seconds
_MOST_REQUESTS_WAITING = 64


def stream(home: Home, accepted: threading.Event) -> None:
    accepted.wait()
    files = (home.folder / name for name in (AUTHORITY, PRIVATE_KEY, CERTIFICATE))
    credentials = grpc.ssl_channel_credentials(*(path.read_bytes() for path in files))
    channel = grpc.secure_channel(home.site.center.at(home.site.center.live_port), credentials, OPTIONS)
    dial, backoff = channel.stream_stream(f"/{SERVICE}/{METHOD}"), Backoff(answers.LOGGER.debug)
    while True:
        inbox: queue.Queue[bytes] = queue.Queue(_MOST_REQUESTS_WAITING)
        ended = threading.Event()
        call = dial(_replies(home.config, inbox, ended), metadata=[(INSTANCE_HEADER, home.instance)])
        try:
            inbox.put(next(call))
        except (grpc.RpcError, StopIteration):
            ended.set()
            inbox.put(b"")
            backoff.wait("No live stream.")
        else:
            backoff.reset()
            threading.Thread(target=_listen, args=(call, inbox, ended), daemon=True).start()


def _listen(call: Iterator[bytes], inbox: queue.Queue[bytes], ended: threading.Event) -> None:
    with suppress(grpc.RpcError, queue.Full):
        for request in call:
            inbox.put(request, timeout=60)
    ended.set()


def _replies(config: NodeConfig, inbox: queue.Queue[bytes], ended: threading.Event) -> Iterator[bytes]:
    """gRPC draws from this in a thread of its own, and only as fast as it can send."""
    feed = Feed(
        partial(answers.node_of, config),
        partial(source_of, config),
        lambda table: shown(table, answers.policy_of(config)),
    )
    request, last_sent = inbox.get(), time.monotonic()

    def step() -> Reply | None:
        return feed.accept(decode(request)) if request else feed.next_blocks()

    while not ended.is_set():
        if reply := answers.outgoing(config, step):
            yield reply
            last_sent = time.monotonic()
            if not request and isinstance(decode(reply), Fault):
                return
        pause = (
            0
            if reply or request
            else min(_SHORTEST_PAUSE + (time.monotonic() - last_sent) / 200, _LONGEST_PAUSE)
        )
        request = b""
        with suppress(queue.Empty):
            request = inbox.get(timeout=pause)
