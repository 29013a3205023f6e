"""The manual's commands, code and studies run, and what it names exists."""

import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from studies import run
from zerorate.studies.loading import load_study

ROOT = Path(__file__).parents[1]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def blocks(language):
    return [
        pytest.param(block, id=f"{name} {index}")
        for name, text in PAGES.items()
        for index, block in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))
    ]


@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples_run(block, capsys):
    exec(block, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("block", blocks("sh"))
def test_commands_run(block, tmp_path):
    for line in block.splitlines():
        done = run(*shlex.split(line, comments=True)[1:], cwd=tmp_path)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("block", blocks("toml"))
def test_studies_are_valid(block, tmp_path):
    (tmp_path / "study.toml").write_text(block, encoding="utf-8")
    assert load_study(tmp_path).task == tomllib.loads(block)["task"]


def test_the_maps_name_real_functions_and_tests():
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/core/*.py"))
    rows = re.findall(r"\| `([\w.]+)` \| `(test_\w+)` \|", "".join(PAGES.values()))
    assert len(rows) > 10
    for function, test in rows:
        assert callable(pkgutil.resolve_name(f"zerorate.{function}"))
        assert f"def {test}(" in tests
