"""The Flower app bundle: a `pyproject.toml` that names installed modules, and nothing else."""

import zipfile
from functools import cache
from importlib.metadata import version
from io import BytesIO

from flwr.cli.build import build_fab_from_files

from zerorate_protocol import VERSION

APP_ID = "zerorate/zerorate"
# Both sides derive folds and samples from a seed, so they must have one release, not just one protocol.
RELEASE = f"{version('zerorate')}+protocol{VERSION}"

_PROJECT = f"""
[project]
name = "zerorate"
version = "{RELEASE}"

[tool.flwr.app]
publisher = "zerorate"

[tool.flwr.app.components]
serverapp = "zerorate_server.app:app"
clientapp = "zerorate_client.app:app"
"""


@cache
def own_bundle() -> bytes:
    return build_fab_from_files({"pyproject.toml": _PROJECT.encode()})[0]


def is_own(bundle: bytes) -> bool:
    """Files are compared, since two machines may compress them differently."""
    with zipfile.ZipFile(BytesIO(own_bundle())) as own:
        try:
            with zipfile.ZipFile(BytesIO(bundle)) as other:
                sizes = [[(entry.filename, entry.file_size) for entry in z.infolist()] for z in (own, other)]
                return sizes[0] == sizes[1] and all(own.read(n) == other.read(n) for n in own.namelist())
        except zipfile.BadZipFile:
            return False
