"""Records on disk: a versioned JSON manifest beside a safetensors file, written atomically."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError

from zerorate.arrays import Array, digest
from zerorate.errors import InputError

FORMAT = 2  # it only adds optional fields to 1, which reads as it is

Record = TypeVar("Record")


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A reader finds the old file or the new one, and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def serialise(record: object) -> tuple[dict[str, Any], bytes]:
    """Split a dataclass into plain values and the bytes of its arrays."""
    arrays: dict[str, Array] = {}
    kind: Any = type(record)
    fields = _adapter(kind).dump_python(record, mode="json", context=arrays)
    return fields, safetensors.numpy.save(arrays)


def fingerprint(record: object) -> bytes:
    """A digest of everything in a record."""
    fields, arrays = serialise(record)
    return digest(json.dumps(fields).encode(), arrays)


def save(record: object, manifest: Path) -> None:
    """Store a record. The manifest names its arrays by content and goes last, so it alone commits."""
    fields, arrays = serialise(record)
    name = f"{manifest.stem}-{digest(arrays).hex()}.safetensors"
    write_atomically(manifest.with_name(name), arrays)
    text = json.dumps({"format": FORMAT, "arrays": name, "record": fields}, indent=1, ensure_ascii=False)
    write_atomically(manifest, text.encode())
    for stale in set(_array_files(manifest)) - {manifest.with_name(name)}:
        stale.unlink()


def load(kind: Any, manifest: Path) -> Any:
    """Read a record of the given dataclass, or union of dataclasses."""
    try:
        content = json.loads(manifest.read_bytes())
        if content["format"] > FORMAT:
            raise InputError(
                f"{manifest} has format {content['format']} and this zerorate reads up to {FORMAT}; "
                "upgrade zerorate."
            )
        arrays = manifest.with_name(content["arrays"]).read_bytes()
        if digest(arrays).hex() not in content["arrays"]:
            raise ValueError("the arrays do not match their digest")
        return _adapter(kind).validate_python(content["record"], context=safetensors.numpy.load(arrays))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"{manifest} or its arrays are damaged; restore them or design again.") from error


def remove(manifest: Path) -> None:
    """Delete a record, if it is there."""
    for path in [manifest, *_array_files(manifest)]:
        path.unlink(missing_ok=True)


def _array_files(manifest: Path) -> list[Path]:
    return list(manifest.parent.glob(f"{manifest.stem}-{'[0-9a-f]' * 16}.safetensors"))
