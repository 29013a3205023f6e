"""The open port: the SuperLink's Fleet routes, with its authentication.

Its Control and Runtime routes are never mounted, so no request can start a run.
"""

import asyncio
from base64 import b64decode
from contextlib import suppress

from fastapi import Depends, FastAPI, HTTPException, Request
from flwr.proto.fleet_pb2 import ActivateNodeRequest, PullMessagesRequest, PushMessagesRequest
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER
from flwr.supercore.error import http_error_translator
from flwr.supercore.inflatable.inflatable_object import iterate_object_tree
from flwr.supercore.protobuf.translation import ProtobufTranslationMiddleware
from flwr.superlink.routers.fleet.node_auth import NodeAuthMiddleware
from flwr.superlink.routers.fleet.router import router
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from zerorate.capacity import MOST_MESSAGE_BYTES
from zerorate_protocol.fleet import INSTANCE_HEADER, PROFILE_HEADER, SECONDS_HELD, Profile
from zerorate_server.deployment.presence import Member, Presence, RefusalError

_PATHS = {getattr(route, "path", "") for route in router.routes}
_OBJECTS_IN_A_MESSAGE = 3  # itself, its RecordDict and one ConfigRecord
_MOST_BYTES_AROUND = 1 << 16


def fleet_app(presence: Presence) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        middleware=[
            Middleware(_Door, presence=presence),
            Middleware(BaseHTTPMiddleware, dispatch=http_error_translator),
            Middleware(ProtobufTranslationMiddleware),
            Middleware(NodeAuthMiddleware),
        ],
    )
    app.state.linkstate_factory, app.state.enable_supernode_auth = presence.factory, True
    app.state.presence = presence
    app.include_router(router, dependencies=[Depends(_admit)])
    return app


class _Door:
    """Flower reads a whole body before it looks at the key, so strangers and long bodies stop here."""

    def __init__(self, app: ASGIApp, presence: Presence) -> None:
        self._app, self._presence = app, presence

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, key = Headers(scope=scope), ""
        with suppress(ValueError):
            key = b64decode(headers.get(FLEET_HTTP_PUBLIC_KEY_HEADER, "")).decode()
        member, length = self._presence.members().get(key), int(headers.get("content-length", 0))
        most = _MOST_BYTES_AROUND + MOST_MESSAGE_BYTES * scope["path"].endswith("/push-object")
        if scope["path"] not in _PATHS or scope["method"] != "POST":
            status, reason = 404, "this port serves nodes only"
        elif member is None:
            status, reason = (
                401,
                f"its key {'was revoked' if key in self._presence.revoked else 'is unknown'}",
            )
        elif length > most or "transfer-encoding" in headers:
            status, reason = 413, f"it sent {length:,} bytes at once, and the limit is {most:,}"
            if self._presence.connected(member) and headers.get(INSTANCE_HEADER) == member.instance:
                self._presence.reject(member, reason)
        else:
            scope["state"] = {"member": member, "receive": receive}
            await self._app(scope, receive, send)
            self._presence.changed.set()
            return
        await JSONResponse({"detail": reason}, status, {"connection": "close"})(scope, receive, send)


async def _admit(request: Request) -> None:
    """Runs once Flower has checked the signature."""
    presence, member, asked = request.app.state.presence, request.state.member, request.state.protobuf_request
    instance = request.headers.get(INSTANCE_HEADER, "")
    try:
        told = request.headers.get(PROFILE_HEADER)
        profile = None if told is None else Profile.model_validate_json(told)
        if isinstance(asked, ActivateNodeRequest):
            presence.arrive(member, instance, profile)
        elif instance != member.instance:
            raise RefusalError(f"another process is connected as {member.name!r}", twin=True)
        elif isinstance(asked, PushMessagesRequest):
            member.profile = profile or member.profile
            _require_own_reply(presence, member, asked)
        elif isinstance(asked, PullMessagesRequest):
            await _hold(presence, member, request.state.receive)
    except RefusalError as refusal:
        raise HTTPException(409 if refusal.twin else 400, str(refusal)) from None
    except ValidationError:
        raise HTTPException(400, "its profile is malformed; install the center's release") from None


def _require_own_reply(presence: Presence, member: Member, pushed: PushMessagesRequest) -> None:
    """Flower would store a message in another node's name, or an instruction in the center's."""
    if len(pushed.messages_list) == len(pushed.message_object_trees) == 1:
        metadata, tree = pushed.messages_list[0].metadata, pushed.message_object_trees[0]
        small = len(list(iterate_object_tree(tree))) <= _OBJECTS_IN_A_MESSAGE
        if small and metadata.src_node_id == member.address and metadata.reply_to_message_id:
            return
    raise presence.reject(member, "it sent a message that is not one reply of its own")


async def _hold(presence: Presence, member: Member, receive: Receive) -> None:
    """Keep a pull open until there is a message, so that none waits for the node's next look."""
    for node in presence.state.get_node_info(node_ids=[member.address]):
        presence.state.acknowledge_node_heartbeat(member.address, node.heartbeat_interval)
    loop, woken, arrivals = asyncio.get_running_loop(), asyncio.Event(), member.arrivals
    member.wake = lambda: loop.call_soon_threadsafe(woken.set)
    if member.undelivered():
        return
    closed, waiting = asyncio.ensure_future(receive()), asyncio.ensure_future(woken.wait())
    done, _ = await asyncio.wait((closed, waiting), timeout=SECONDS_HELD, return_when=asyncio.FIRST_COMPLETED)
    closed.cancel()
    waiting.cancel()
    if closed in done and member.arrivals == arrivals:
        presence.leave(member)
    if closed in done or member.arrivals != arrivals or member.revoked:
        raise HTTPException(503, "this pull is over")  # so that no message is handed to a dead connection
