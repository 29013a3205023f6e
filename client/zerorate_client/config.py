"""What a node's operator decides. The center can name a table, and never a path."""

from pathlib import Path

from zerorate.studies.schema import Section, Source

CONFIG_KEY = "config"  # in Flower's node config: the path of a `NodeConfig` as JSON


class NodeConfig(Section):
    name: str
    tables: dict[str, Source]
    designs: Path  # the node's part of each design
    scratch: Path  # lists of rows, drafts, and the log
