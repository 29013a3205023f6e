"""What zerorate adds to Flower's Fleet API: two headers, and a pull that waits for a message."""

from pydantic import BaseModel

INSTANCE_HEADER = "zerorate-instance"  # tells a node that reconnects from a second copy of it
PROFILE_HEADER = "zerorate-profile"  # a `Profile` as JSON, on connecting and when it changes

SECONDS_HELD = 20  # of a pull; Flower's client gives up after 30
HEARTBEAT_SECONDS = 15  # Flower takes a node for gone after twice this, and each pull counts as one


class Profile(BaseModel, frozen=True):
    name: str
    release: str
    tables: tuple[str, ...]
    designs: tuple[str, ...]  # newest first
