"""Built-in studies, which need no download. Each folder credits its data."""

from pathlib import Path

from zerorate.errors import InputError, listing

_FOLDER = Path(__file__).parent


def example_names() -> list[str]:
    return sorted(path.parent.name for path in _FOLDER.glob("*/README.md"))


def locate(study: str) -> Path:
    """A path that exists wins over an example of the same name, unless it only holds a run's output."""
    path = Path(study).expanduser()
    if study in example_names() and (not path.exists() or _only_output(path)):
        return _FOLDER / study
    if not path.exists():
        raise InputError(
            f"There is no study at {study}, and the built-in examples are {listing(example_names())}."
        )
    return path


def _only_output(path: Path) -> bool:
    return path.is_dir() and all(
        entry.name.startswith(("design", "nodes", "predictions", "points", "report", "figures", "."))
        for entry in path.iterdir()
    )
