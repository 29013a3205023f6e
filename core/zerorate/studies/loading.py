"""From a TOML file or a folder of tables to a checked `Study`."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from zerorate.capacity import MOST_NODES, require_within
from zerorate.errors import InputError, listing, suggestion
from zerorate.studies.schema import EstimationStudy, Study
from zerorate.studies.settings import Settings
from zerorate.tables.files import IDS_SUFFIX, SUFFIXES, require_file

STUDY_FILE = "study.toml"

Loaded = TypeVar("Loaded", bound=BaseModel)

_ONLY_ESTIMATED = ("log-linear", "localisation")


def load_study(
    path: Path, task: str | None = None, null: str | None = None, remote: Sequence[str] | None = None
) -> Study:
    """Read a study file, a folder that holds `study.toml`, or a folder of tables. No table is opened.

    With `remote`, the nodes have their own files, and a study that names no node has these.
    """
    if (path / STUDY_FILE).is_file():
        path = path / STUDY_FILE
    keys, folder = (_folder_keys(path), path) if path.is_dir() else (_file_keys(path), path.parent)
    if remote and not keys.get("nodes") and "model" not in keys:
        keys["nodes"] = {name: {} for name in remote}
    if "folder" in keys:
        raise InputError(f"{path} has an unknown key 'folder'; paths start at the study file.")
    keys |= {"folder": folder.absolute()} | ({"task": task} if task else {})
    if null is not None and isinstance(section := keys.get("model") or keys.get("labels"), dict):
        section["null"] = null
    if (
        "task" not in keys
        and isinstance(model := keys.get("model"), dict)
        and model.get("kind") in _ONLY_ESTIMATED
    ):
        keys["task"] = "estimate"
    kind = EstimationStudy if keys.get("task") == "estimate" else Study
    study = _validated(kind, keys, path, folder)
    _check_consistent(study, path, remote is not None)
    return study


def make_settings(**given: Any) -> Settings:
    return from_flags(Settings, given)


def from_flags(kind: type[Loaded], given: Mapping[str, Any]) -> Loaded:
    try:
        return kind(**{key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "extra_forbidden":
            key = str(first["loc"][0])
            raise InputError(f"There is no setting {key!r}; {suggestion(key, kind.model_fields)}") from None
        flag = "--" + str(first["loc"][0]).replace("_", "-")
        raise InputError(f"{flag} cannot be {first['input']!r}: {_reason(first)}.") from None


def load_section(kind: type[Loaded], path: Path) -> Loaded:
    """A TOML file of settings, whose mistakes are told as a study's are."""
    return _validated(kind, _file_keys(path), path, path.parent)


def _validated(kind: type[Loaded], keys: dict[str, Any], path: Path, folder: Path) -> Loaded:
    try:
        return kind.model_validate(keys, context={"folder": folder})
    except ValidationError as error:
        raise InputError(f"{path} {_describe(error, kind)}") from None


def _file_keys(path: Path) -> dict[str, Any]:
    require_file(path)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from None


def tables_in(folder: Path) -> dict[str, str]:
    """The file of each table, by its name. Hidden files, Excel's locks and our own outputs are none."""
    files: dict[str, str] = {}
    for path in sorted(folder.iterdir()):
        suffix = next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), None)
        if suffix is None or path.name.endswith(IDS_SUFFIX) or path.name.startswith((".", "~$")):
            continue
        name = path.name[: -len(suffix)]
        name = "labels" if name.lower() == "labels" else name
        if name in files:
            raise InputError(f"{folder} has both {files[name]} and {path.name}; keep one.")
        if name != "predictions" and not (name == "points" and (folder / ".sweep").is_dir()):
            files[name] = path.name
    return files


def _folder_keys(folder: Path) -> dict[str, Any]:
    tables = {name: {"data": file} for name, file in tables_in(folder).items()}
    return {"labels": tables.pop("labels", None), "nodes": tables}


def _reason(details: ErrorDetails) -> str:
    return details["msg"].replace("Input", "it", 1).replace("tuple", "list").replace("dictionary", "table")


def _describe(error: ValidationError, root: type[BaseModel]) -> str:
    """One mistake, as the rest of a sentence. A mistyped key comes first, since it causes the others."""
    first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
    location = [str(part) for part in first["loc"]]
    sections = _sections_at(location[:-1], root)
    if location[0] == "model" and len(location) > 2 and location[1] not in sections[0].model_fields:
        del location[1]  # pydantic puts the model's kind here
    key = ".".join(location)
    if first["type"] == "extra_forbidden":
        known = [name for name in sections[0].model_fields if name != "folder"]
        return f"has an unknown key {key!r}; {suggestion(location[-1], known)}"
    if first["type"] == "missing":
        return f"lacks the key {key!r}."
    if first["type"] == "union_tag_not_found":
        return f"lacks the key '{key}.kind'."
    if first["type"] == "union_tag_invalid":
        kind, known = first["ctx"]["tag"], first["ctx"]["expected_tags"]
        return f"has an unknown model kind {kind!r}; for its task, the choices are {known}."
    return f"has a bad value {first['input']!r:.60} for {key!r}: {_reason(first)}."


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)


def _sections_at(location: list[str], root: type[BaseModel]) -> list[type[BaseModel]]:
    """The sections that may stand at a place in the study."""
    sections: list[type[BaseModel]] = [root]
    for part in location:
        kinds = [s for s in sections if (f := s.model_fields.get("kind")) and part in get_args(f.annotation)]
        field = sections[0].model_fields.get(part)
        sections = kinds or (list(_sections_in(field.annotation)) if field else []) or sections
    return sections


def _check_consistent(study: Study, path: Path, remote: bool) -> None:
    names = study.node_names
    if not names and path.is_dir():
        advice = "; name the nodes with --node" if remote else ""
        raise InputError(
            f"{path} has neither {STUDY_FILE} nor a node's table ({', '.join(SUFFIXES)}){advice}."
        )
    if not names:
        raise InputError(f"{path} has no nodes; add a [nodes.NAME] for each, or a [model].")
    require_within(len(names), MOST_NODES, f"{path} has {{}} nodes", "join those that may pool their data")
    if len(set(names)) < len(names) or not all(names):
        raise InputError(f"{path} must give each node a name of its own, and has {listing(names)}.")
    if study.center is not None and study.center not in names:
        raise InputError(
            f"{path} has a center {study.center!r} that is not a node; {suggestion(study.center, names)}"
        )
    for name in study.nodes.keys() - set(names):
        raise InputError(f"{path} has a node {name!r} that its model lacks; {suggestion(name, names)}")
    if remote:
        return
    files: Mapping[str, Path | None] = {name: node.data for name, node in study.nodes.items()}
    if (study.model is None or study.has_files) and (lacking := [n for n in names if not files.get(n)]):
        raise InputError(f"{path} lacks the key 'nodes.{lacking[0]}.data'.")
