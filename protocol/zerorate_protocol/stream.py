"""The live gRPC stream: its name, and the settings that keep a block to about one packet."""

from zerorate.capacity import MOST_MESSAGE_BYTES
from zerorate_protocol import zerorate_pb2 as wire

SERVICE = wire.DESCRIPTOR.services_by_name["Live"].full_name
METHOD = wire.DESCRIPTOR.services_by_name["Live"].methods[0].name

OPTIONS = (
    ("grpc.max_receive_message_length", MOST_MESSAGE_BYTES),
    ("grpc.http2.bdp_probe", 0),  # it would send a ping after each message
    # A link that is silent for 20 s is pinged, and given up 10 s later.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    # No host is asked but the center, and no second center shares its port.
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.so_reuseport", 0),
    ("grpc.enable_retries", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2_000),
)
