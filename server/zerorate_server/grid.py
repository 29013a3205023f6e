"""What our grids share: each node has a name, and messages are made outside Flower's runtime."""

import time
import uuid
from collections.abc import Mapping

from flwr.app import DEFAULT_TTL, Message, Metadata, RecordDict
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.proto.node_pb2 import NodeInfo
from flwr.serverapp import Grid
from flwr.supercore.run import Run


class NamedGrid(Grid):
    def __init__(self, run_id: int, addresses: Mapping[str, int]) -> None:
        self.addresses = addresses
        self._run = Run.create_empty(run_id)

    def set_run(self, run: Run) -> None:
        self._run = run

    @property
    def run(self) -> Run:
        return self._run

    def get_node_ids(self) -> list[int]:
        return list(self.addresses.values())

    def get_nodes(self) -> list[NodeInfo]:
        return [NodeInfo(node_id=address, name=name) for name, address in self.addresses.items()]

    def create_message(
        self,
        content: RecordDict,
        message_type: str,
        dst_node_id: int,
        group_id: str,
        ttl: float | None = None,
    ) -> Message:
        metadata = Metadata(
            run_id=self._run.run_id,
            message_id=uuid.uuid4().hex,
            src_node_id=SUPERLINK_NODE_ID,
            dst_node_id=dst_node_id,
            reply_to_message_id="",
            group_id=group_id,
            created_at=time.time(),
            ttl=ttl or DEFAULT_TTL,
            message_type=message_type,
        )
        return Message(content=content, metadata=metadata)  # type: ignore[call-overload]
