import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from families import example
from known_answers import BEST_RISKS_FOUND
from studies import NO_TORCH, mistake, report, write
from zerorate.studies.loading import load_study
from zerorate.studies.settings import Settings
from zerorate_simulations import federation, runs
from zerorate_simulations.examples import locate

OWN = """
import os

with open(os.environ["IMPORTS"], "a") as log:
    print(os.getpid(), file=log)

def sample(theta, count, generator):
    return {name: generator.normal(theta[0], 1, count) for name in "ab"}

def log_density(theta, rows):
    return -((rows["a"] - theta[0]) ** 2 + (rows["b"] - theta[0]) ** 2) / 2
"""
OWN_STUDY = """
task = "estimate"
[model]
kind = "python"
nodes = ["a", "b"]
start = 0
log_density = "own.py:log_density"
sampler = "own.py:sample"
draws = 50000
"""


def on_files(folder, model, views):
    ids = [f"t{index}" for index in range(len(next(iter(views.values()))))]
    frames = {name: pl.DataFrame({"id": ids, "x": np.ravel(values)}) for name, values in views.items()}
    write(
        folder,
        {name: frame.sample(fraction=1, shuffle=True, seed=len(name)) for name, frame in frames.items()},
    )
    (folder / "study.toml").write_text(
        model + "".join(f'[nodes.{name}]\ndata = "{name}.csv"\n' for name in views)
    )
    return folder


def log_linear_files(folder, stated="theta = [0.2, -0.1, 0.15]"):
    family, theta = example("log-linear")
    model = (locate("log-linear") / "study.toml").read_text().replace("theta = [0.2, -0.1, 0.15]", stated)
    return on_files(folder, model, family.draw(theta, 4000, np.random.default_rng(0)))


def test_trials_reach_the_risk_and_cover():
    simulated = report("simulate", "log-linear", "--dims", 1, "--rows", 2000, "--trials", 2000)
    assert simulated["risk"] == pytest.approx(BEST_RISKS_FOUND[1])
    assert simulated["observed_risk"] == pytest.approx(simulated["risk"], rel=0.1)
    assert 0.93 <= simulated["coverage"] <= 0.97
    assert (simulated["dims"], simulated["bits_per_decision"]) == ({"left": 1, "right": 1}, 128)
    assert list(simulated["bytes"]["inference"]["nodes"]) == ["left", "right"]


def test_the_center_is_never_given_the_true_theta(monkeypatch):
    jobs, execute = [], federation.execute

    def overheard(grid, job):
        jobs.append(job)
        execute(grid, job)

    monkeypatch.setattr(federation, "execute", overheard)
    simulated = runs.simulate(load_study(locate("localisation")), Settings()).report
    assert [job.study.model.theta for job in jobs] == [None, None]
    assert simulated["theta"] == pytest.approx([3, 6], abs=0.15)
    assert simulated["pilot_rounds"] >= 1


def test_the_studys_theta_changes_no_estimate_from_files(tmp_path):
    stated = ("theta = [0.2, -0.1, 0.15]", "theta = [5, 5, 5]", "")
    folders = [log_linear_files(tmp_path / str(index), line) for index, line in enumerate(stated)]
    first, *others = (runs.simulate(load_study(folder), Settings()).report["theta"] for folder in folders)
    assert others == [first, first]
    assert first == pytest.approx([0.2, -0.1, 0.15], abs=0.07)


def test_a_stored_design_estimates_each_batch_in_new_processes(tmp_path):
    study = load_study(log_linear_files(tmp_path / "study"))
    designed = runs.design(study, Settings(dims=2), tmp_path / "run", restart=True)
    assert {path.stem.split("-")[1] for path in tmp_path.glob("run/nodes/*/*")} == {designed["design"]}
    inference = runs.infer(tmp_path / "run", study, Settings(rows=1500), tmp_path / "out", restart=True)
    table = pl.read_csv(tmp_path / "out" / "predictions.csv").filter(parameter="theta_0")
    assert table.select("first_id", "last_id").rows() == [
        ("t0", "t1499"),
        ("t1500", "t2999"),
        ("t3000", "t3999"),
    ]
    assert inference.report["standard_errors"][0] < table["standard_error"].min()


def test_the_users_code_runs_at_the_center_alone(tmp_path, monkeypatch):
    generator = np.random.default_rng(0)
    folder = on_files(tmp_path, OWN_STUDY, {name: generator.normal(1.5, 1, 900) for name in "ab"})
    (folder / "own.py").write_text(OWN)
    options = {"IMPORTS": str(tmp_path / "imports")}
    report("design", folder, "--out", tmp_path / "run", "--features", "network", **options)
    inferred = report("infer", tmp_path / "run", folder, "--out", tmp_path / "out", **options)
    assert inferred["theta"] == pytest.approx([1.5], abs=0.1)
    assert len(set((tmp_path / "imports").read_text().split())) == 2


def test_without_pytorch_the_other_families_work_and_networks_say_how_to_install_it():
    def without_torch(*arguments):
        program = f"{NO_TORCH}\nfrom zerorate_cli.main import main; main()"
        return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)

    assert "2.538" in without_torch("limits", "localisation").stdout
    assert (
        'pip install "zerorate[torch]"'
        in without_torch("limits", "localisation", "--features", "network").stderr
    )


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("theta = [3.0, 6.0]", "", "needs the model's theta"),
        ("theta = [3.0, 6.0]", "theta = [3.0]", "the parameters are 'x', 'y'"),
        ("shared_noise", "shared_nois", "did you mean 'shared_noise'?"),
        ("noise = 2.0", 'center = "hal"', "did you mean 'hall'?"),
        (", [5, -4]", "", "but there are 5 nodes"),
    ],
)
def test_a_mistake_in_a_family_is_one_sentence(tmp_path, old, new, said):
    (tmp_path / "study.toml").write_text(
        (locate("localisation") / "study.toml").read_text().replace(old, new)
    )
    assert said in mistake("simulate", tmp_path)
