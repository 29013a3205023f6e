"""What every transport does at a node: apply the policy, answer, log, and let no exception out."""

import logging
from collections.abc import Callable
from functools import partial

from zerorate.errors import InputError
from zerorate.federation.messages import Align, Reply, Request
from zerorate.federation.node import Node
from zerorate.learners.registry import register_from_files
from zerorate.studies.loading import load_section
from zerorate_client.config import NodeConfig
from zerorate_client.logs import describe, log_fault, log_sent
from zerorate_client.policy import Policy, PolicyError, PolicyGuard
from zerorate_client.store import FolderStore
from zerorate_client.tables import table_of
from zerorate_protocol.codec import decode, encode
from zerorate_protocol.errors import ProtocolError
from zerorate_protocol.site import POLICY

LOGGER = logging.getLogger("zerorate.node")

_ACCOUNTS = "accounts.sqlite"


def policy_of(config: NodeConfig) -> Policy | None:
    """A policy that cannot be read allows nothing."""
    try:
        return load_section(Policy, config.folder / POLICY) if config.deployed else None
    except InputError as error:
        raise PolicyError("its file cannot be read", str(error)) from None


def node_of(config: NodeConfig) -> Node:
    register_from_files(config.learners, config.folder)
    policy = policy_of(config)
    guard = None if policy is None else PolicyGuard(policy, config.folder / _ACCOUNTS)
    return Node(config.name, partial(table_of, config, policy), FolderStore(config), guard=guard)


def answer(config: NodeConfig, encoded: bytes) -> Reply:
    request = decode(encoded)
    if not isinstance(request, Request):
        raise ProtocolError(f"{type(request).__name__} is not a request")
    if isinstance(request, Align):  # every job aligns first, and a center runs one job at a time
        FolderStore(config).clear_scratch()
    return node_of(config).answer(request)


def outgoing(config: NodeConfig, make: Callable[[], Reply | None]) -> bytes:
    """The reply that `make` gives, if any, or a fault in its place. It is logged before it can leave."""
    try:
        if (reply := make()) is None:
            return b""
        encoded = encode(reply)
    except Exception as error:
        reply = log_fault(config.logs, error)
        LOGGER.error("Fault %s: %s", reply.reference, describe(error))
        encoded = encode(reply)
    if config.deployed:
        log_sent(config.logs, reply, encoded)
    return encoded
