"""The manual's commands, code and studies run, and what it names exists."""

import os
import pkgutil
import re
import shlex
import signal
import subprocess
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from typer.main import get_command

from deployed import free_ports
from studies import BIN
from zerorate.studies.loading import load_study
from zerorate_cli.main import app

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


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```sh" in text])
def test_a_pages_commands_run_in_a_shell(page, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGES[page], re.DOTALL)).replace(
        "9092", str(free_ports())
    )
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    with subprocess.Popen(
        ["bash", "-e", "-c", script], cwd=tmp_path, env=environment, start_new_session=True
    ) as shell:
        try:
            assert shell.wait(300) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def test_commands_for_several_machines_have_real_names_and_flags():
    shown = "".join(re.findall(r"```text\n(.*?)```", "".join(PAGES.values()), re.DOTALL))
    lines = re.findall(r"zerorate ([^#&\n]*)", shown)
    assert len(lines) > 15
    for name, *arguments in map(shlex.split, lines):
        get_command(app).commands[name].make_context(name, arguments)


def test_links_between_pages_lead_somewhere():
    for text in PAGES.values():
        for page, anchor in re.findall(r"\]\((?:docs/)?(\w+\.md)(?:#([\w-]+))?\)", text):
            headings = re.findall(r"^#+ (.*)", PAGES.get(page) or (ROOT / page).read_text(), re.MULTILINE)
            assert anchor in [
                "",
                *(re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings),
            ]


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
