"""What is shipped, and what earlier releases stored."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from studies import NO_TORCH
from zerorate import storage
from zerorate.studies.loading import load_study
from zerorate.studies.settings import Settings
from zerorate_simulations import runs

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored"
WITHOUT_TORCH = f"""{NO_TORCH}
import sys
from zerorate_cli import main
assert main.__file__.startswith(sys.argv.pop()), main.__file__
main.main()
"""


def test_the_wheel_runs_outside_the_checkout_without_pytorch(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert len(list(site.glob("zerorate*/py.typed"))) == 6
    assert list(site.glob("*.dist-info/licenses/LICENSE"))
    for line in (
        "simulate digits --learner linear --out run",
        "provision digits --host hub --port 9092 --out fed",
    ):
        arguments = [sys.executable, "-c", WITHOUT_TORCH, *line.split(), site]
        subprocess.run(arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    assert (tmp_path / "run" / "report.html").exists()


def test_the_version_is_one_everywhere():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
    assert (STORED / f"format-{storage.FORMAT}").is_dir()


@pytest.mark.parametrize(
    "stored", sorted(STORED.glob("format-*/*/design.json")), ids=lambda path: "/".join(path.parts[-3:-1])
)
def test_a_stored_design_still_gives_its_predictions(stored, tmp_path):
    run, study = shutil.copytree(stored.parent, tmp_path / "run"), STORED / f"{stored.parent.name}.toml"
    runs.infer(run, load_study(study if study.exists() else STORED / "study"), Settings(), tmp_path)
    found, expected = (pl.read_csv(folder / "predictions.csv") for folder in (tmp_path, run))
    assert_frame_equal(found, expected, rel_tol=1e-5, abs_tol=1e-7)
