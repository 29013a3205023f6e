"""What a node's operator decides. The center can name a table, and never a path."""

from pathlib import Path

from pydantic import Field

from zerorate.studies.schema import Section, Source

CONFIG_KEY = "config"  # in Flower's node config: the path of a `NodeConfig` as JSON


class NodeConfig(Section):
    name: str
    tables: dict[str, Source]
    designs: Path  # the node's part of each design
    scratch: Path  # lists of rows, and drafts
    learners: dict[str, str] = Field(default_factory=dict)  # "FILE.py:FUNCTION" by name
    folder: Path = Path()  # where their files lie
    deployed: bool = False  # then `folder` holds a policy, its accounts and the logs

    @property
    def logs(self) -> Path:
        return self.folder if self.deployed else self.scratch
