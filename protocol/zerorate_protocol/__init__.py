"""What crosses between the center and a node: its encoding, and the count of its bytes."""

import os

# Flower reads these when it is imported, and otherwise calls home. Every package that imports Flower
# imports this one first.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # gRPC prints each failed handshake, which we report once

VERSION = 2
