"""A SuperNode's work, on Flower's Fleet client: pull a message, check its bundle, answer, push the reply.

`flower-supernode` runs whatever bundle the center sends, in a new process for each message. This loop runs
the installed `ClientApp` and nothing else, and keeps a pull open while it works, so the center sees it go.
"""

import json
import queue
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx
from flwr.app import Context, Error, Message, RecordDict
from flwr.app.message import remove_content_from_message
from flwr.common.constant import SYSTEM_TIME_TOLERANCE, ErrorCode
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto.fab_pb2 import GetFabRequest
from flwr.proto.fleet_pb2 import ActivateNodeRequest, PullMessagesRequest, PushMessagesRequest
from flwr.proto.message_pb2 import ObjectTree
from flwr.proto.node_pb2 import Node
from flwr.proto.run_pb2 import GetRunRequest
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_protobuf_utils import (
    make_pull_object_fn_protobuf,
    make_push_object_fn_protobuf,
)
from flwr.supercore.inflatable.inflatable_utils import (
    ObjectPullError,
    ObjectPushError,
    pull_and_inflate_object_from_tree,
    push_objects,
)
from flwr.supercore.primitives.asymmetric import public_key_to_bytes
from flwr.supercore.protobuf.client import ProtobufCall, ProtobufRequestContext
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor

from zerorate.errors import InputError
from zerorate_client.answers import LOGGER
from zerorate_client.app import app
from zerorate_client.backoff import Backoff
from zerorate_client.config import CONFIG_KEY
from zerorate_client.home import Home
from zerorate_client.logs import SENT, append, describe
from zerorate_protocol.bundle import RELEASE, is_own
from zerorate_protocol.fleet import HEARTBEAT_SECONDS, INSTANCE_HEADER, PROFILE_HEADER, Profile
from zerorate_protocol.site import AUTHORITY

_SECONDS_OF_A_TWIN = 3 * HEARTBEAT_SECONDS  # by then, one on a machine that died has been taken for gone


class SuperNode:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._address = home.site.center.at(home.site.center.port)
        self._public_key = home.key.public_key()
        self._client = FleetHttpClient(
            f"https://{self._address}",
            interceptors=[self, NodeAuthHttpInterceptor(home.key, self._public_key)],
            verify=False,
        )
        # Flower's own client would follow a redirect, or a proxy in the environment, to another host.
        self._client.close()
        self._client._client = httpx.Client(verify=home.trust(), timeout=30, trust_env=False)
        self.accepted = threading.Event()  # the center has let this node in, at least once
        self._node = Node()
        self._told: Profile | None = None
        self._inbox: queue.Queue[tuple[Message, ObjectTree]] = queue.Queue(8)
        self._checked_run = 0
        self._last: tuple[str, RecordDict] | None = None  # an answer, in case its message comes again

    def intercept(self, context: ProtobufRequestContext, call_next: ProtobufCall) -> httpx.Response:
        context.request.headers[INSTANCE_HEADER] = self._home.instance
        connecting = isinstance(context.message, ActivateNodeRequest)
        if connecting or isinstance(context.message, PushMessagesRequest):
            profile = self._home.profile()
            if profile != self._told:
                append(self._home.folder / SENT, profile=profile.model_dump())
            if connecting or profile != self._told:
                context.request.headers[PROFILE_HEADER] = json.dumps(profile.model_dump())
            self._told = profile
        return call_next(context)

    def serve(self) -> None:
        """Until the center refuses this node. An absent center is waited for."""
        threading.Thread(target=self._work, daemon=True).start()
        backoff, refused_since = Backoff(LOGGER.warning), None
        while True:
            connected = False
            try:
                self._activate()
                connected, refused_since = True, None
                self.accepted.set()
                LOGGER.info("Connected to the center at %s", self._address)
                backoff.reset()
                self._listen()
            except httpx.HTTPStatusError as error:
                status, trouble = error.response.status_code, _refusal(error.response)
                refused_since = refused_since or time.monotonic()
                twin = (
                    status == httpx.codes.CONFLICT and time.monotonic() - refused_since < _SECONDS_OF_A_TWIN
                )
                if not connected and error.response.is_client_error and not twin:
                    raise InputError(trouble) from None
            except httpx.HTTPError as error:
                trouble = f"No connection to the center at {self._address} ({error or 'no answer'})."
                if _is_untrusted(error) and not self._node.node_id:
                    raise InputError(
                        f"The server at {self._address} is not this node's center: its certificate is not "
                        f"for that host, or not signed by {self._home.folder / AUTHORITY}."
                    ) from None
            self._home.mark(connected=False)
            backoff.wait(trouble)

    def _activate(self) -> None:
        """The center then delivers again whatever this node has not answered."""
        request = ActivateNodeRequest(
            public_key=public_key_to_bytes(self._public_key), heartbeat_interval=HEARTBEAT_SECONDS
        )
        self._node = Node(node_id=self._client.ActivateNode(request).node_id)

    def _listen(self) -> None:
        while True:
            self._home.mark(connected=True)
            pulled = self._client.PullMessages(PullMessagesRequest(node=self._node))
            for message, tree in zip(pulled.messages_list, pulled.message_object_trees, strict=False):
                self._inbox.put((message_from_proto(message), tree))

    def _work(self) -> None:
        while True:
            message, tree = self._inbox.get()
            try:
                self._push(self._reply_to(message, tree))
            except (httpx.HTTPStatusError, ObjectPullError, ObjectPushError):
                LOGGER.info("The center no longer waits for a reply")
            except httpx.HTTPError:
                time.sleep(1)
                with suppress(httpx.HTTPError):
                    self._activate()
            except Exception as error:
                LOGGER.error("A message could not be answered: %s", describe(error))
                with suppress(Exception):
                    self._push(self._failure(message, ErrorCode.UNKNOWN, "see its terminal for the cause"))

    def _reply_to(self, header: Message, tree: ObjectTree) -> Message:
        run, key = header.metadata.run_id, header.metadata.message_id
        if run != self._checked_run and not self._has_own_bundle(run):
            LOGGER.error("Refused a run: its app bundle is not that of the zerorate installed here")
            reason = f"it refused the app bundle, which is not that of its own zerorate {RELEASE}"
            return self._failure(header, ErrorCode.INVALID_FAB, reason)
        self._checked_run = run
        if self._last is None or self._last[0] != key:
            pull: Callable[[str], bytes] = make_pull_object_fn_protobuf(
                self._client.PullObject, self._node, run
            )
            message = pull_and_inflate_object_from_tree(
                tree,
                pull,
                lambda _: None,
                return_type=Message,
                max_concurrent_pulls=1,
                max_tries_per_object=1,
            )
            header.content = message.content
            context = Context(
                run, self._node.node_id, {CONFIG_KEY: str(self._home.config_path)}, RecordDict(), {}
            )
            self._last = key, app(header, context).content
        return Message(self._last[1], reply_to=header)

    def _has_own_bundle(self, run_id: int) -> bool:
        run = self._client.GetRun(GetRunRequest(node=self._node, run_id=run_id)).run
        request = GetFabRequest(node=self._node, hash_str=run.fab_hash, run_id=run_id)
        return is_own(self._client.GetFab(request).fab.content)

    def _failure(self, message: Message, code: int, reason: str) -> Message:
        append(self._home.folder / SENT, error=reason)
        return Message(Error(code, reason), reply_to=message)

    @no_object_id_recompute()
    def _push(self, reply: Message) -> None:
        reply.metadata.__dict__["_message_id"] = reply.object_id  # as Flower's own runtime names a message
        request = PushMessagesRequest(
            node=self._node,
            messages_list=[message_to_proto(remove_content_from_message(reply))],
            message_object_trees=[get_object_tree(reply)],
        )
        session = self._client.PushMessages(request)
        push = make_push_object_fn_protobuf(
            self._client.PushObject, self._node, reply.metadata.run_id, session.session_id
        )
        wanted = set(session.objects_to_push)
        push_objects(get_all_nested_objects(reply), push, object_ids_to_push=wanted, max_concurrent_pushes=1)


def _refusal(response: httpx.Response) -> str:
    """Flower refuses a signature whose time is ahead of the center's, and does not say why."""
    if response.is_server_error:
        return f"The center ended the connection (HTTP status {response.status_code})."
    with suppress(KeyError, ValueError):
        ahead = time.time() - parsedate_to_datetime(response.headers["date"]).timestamp()
        if response.status_code == httpx.codes.UNAUTHORIZED and abs(ahead) > SYSTEM_TIME_TOLERANCE:
            return (
                f"The center refused this node, whose clock differs from its own by {ahead:.0f} s; set both."
            )
    with suppress(KeyError, ValueError, TypeError):
        return f"The center refused this node: {response.json()['detail']:.300}."
    return f"The center answered with HTTP status {response.status_code}."


def _is_untrusted(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
