"""`zerorate center`: stay up and serve."""

import ipaddress
import logging
import os
import socket
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn

from zerorate.errors import InputError, listing
from zerorate_protocol.fleet import SECONDS_HELD
from zerorate_protocol.site import occupied
from zerorate_server.deployment.console import SOCKET, socket_path
from zerorate_server.deployment.desk import Desk
from zerorate_server.deployment.live import LivePort
from zerorate_server.deployment.members import CERTIFICATE, PRIVATE_KEY, Members
from zerorate_server.deployment.presence import LOGGER, Presence
from zerorate_server.deployment.superlink import fleet_app
from zerorate_server.deployment.wire import WireMeter


def serve(folder: Path, listen: str | None) -> None:
    os.umask(0o077)
    members = Members.load(folder)
    address, listen = members.address, listen or _interface_for(members.address.host)
    logging.getLogger("flwr").setLevel(logging.CRITICAL)  # it reports each request, and each ended run
    with occupied(folder), ExitStack() as stack:
        presence, meter = Presence(folder), WireMeter(address.port)
        port = stack.enter_context(_open_port(listen, address.port))
        live = LivePort(folder, presence, listen, address.live_port)
        stack.callback(live.close)
        console = stack.enter_context(socket.socket(socket.AF_UNIX))
        (folder / SOCKET).unlink(missing_ok=True)
        with socket_path(folder) as path:
            console.bind(path)
        (folder / SOCKET).chmod(0o600)
        stack.callback((folder / SOCKET).unlink, missing_ok=True)
        console.listen()
        threading.Thread(target=Desk(presence, meter, live).serve, args=(console,), daemon=True).start()
        threading.Thread(target=_keep_house, args=(presence, meter, live.meter), daemon=True).start()
        LOGGER.info("Serving %s, for the nodes %s", address.at(address.port), listing(members.nodes))
        config = uvicorn.Config(
            fleet_app(presence),
            ssl_certfile=folder / CERTIFICATE,
            ssl_keyfile=folder / PRIVATE_KEY,
            lifespan="off",
            ws="none",
            log_level="critical",
            server_header=False,
            timeout_keep_alive=3 * SECONDS_HELD,
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run([port])


def _interface_for(host: str) -> str:
    """Every interface, since the host that nodes dial may be a router's. A loopback host stays there."""
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_loopback:
            return host
    return "127.0.0.1" if host == "localhost" else "::" if ":" in host else "0.0.0.0"


def _open_port(interface: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (interface, port), family=socket.AF_INET6 if ":" in interface else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InputError(f"The center cannot listen on {interface}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _keep_house(presence: Presence, *meters: WireMeter) -> None:
    while True:
        presence.members()
        for meter in meters:
            meter.read()
        time.sleep(1)
