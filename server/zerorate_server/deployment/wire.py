"""What has crossed a port, by the kernel's count: payload, TLS, and the headers of every packet."""

import os
import socket
import struct
import sys
import threading
from contextlib import suppress
from pathlib import Path

# From Linux's struct tcp_info: bytes received, segments out, segments in, and bytes sent with repeats.
_TCP_INFO = struct.Struct("=128xQII56xQ")
_HEADERS = {socket.AF_INET: 14 + 20 + 32, socket.AF_INET6: 14 + 40 + 32}  # Ethernet, IP, TCP with timestamps


class WireMeter:
    """Neither server shows its sockets, so they are found among this process's files.

    A closed connection counts as it was last read, so read it often.
    """

    def __init__(self, port: int) -> None:
        self._port = port
        self._lock = threading.Lock()
        self._closed = 0
        self._open: dict[str, int] = {}

    def read(self) -> int | None:
        if sys.platform != "linux":
            return None
        with self._lock:
            counts = {}
            for path in Path("/proc/self/fd").iterdir():
                with suppress(OSError):  # closed meanwhile, or not a TCP connection
                    if (name := os.readlink(path)).startswith("socket:"):  # noqa: PTH115
                        counts[name] = max(self._count(int(path.name)), self._open.get(name, 0))
            self._closed += sum(count for name, count in self._open.items() if name not in counts)
            self._open = counts
            return self._closed + sum(counts.values())

    def _count(self, descriptor: int) -> int:
        connection = socket.socket(fileno=descriptor)
        try:
            family = connection.family
            if family not in _HEADERS or connection.getsockname()[1] != self._port:
                return 0
            mapped = connection.getpeername()[0].startswith("::ffff:")
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        finally:
            connection.detach()
        received, out, into, sent = _TCP_INFO.unpack(info.ljust(_TCP_INFO.size, b"\0"))
        return received + sent + (out + into) * _HEADERS[socket.AF_INET if mapped else family]
