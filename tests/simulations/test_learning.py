"""Learners, arrays and budgets through the command and real processes."""

import numpy as np
import polars as pl
import pytest

from studies import blobs, mistake, report, run, write

OWN = """
def forest(shape, outputs):
    from sklearn.ensemble import RandomForestClassifier
    return RandomForestClassifier(10)

def net(shape, outputs):
    import torch
    return torch.nn.Sequential(torch.nn.BatchNorm1d(shape[0]), torch.nn.Linear(shape[0], outputs))
"""
STUDY = """
[learners]
forest = "own.py:forest"
net = "own.py:net"

[labels]
data = "labels.csv"

[nodes.left]
data = "left.csv"
learner = "forest"

[nodes.right]
data = "right.csv"
learner = "net"
"""


def design_bytes(found):
    return found["bytes"]["design"]["up"] + found["bytes"]["design"]["down"]


def test_an_operators_own_learners_are_stored_without_pickle_and_restored(folder, tmp_path):
    (folder / "own.py").write_text(OWN)
    (folder / "study.toml").write_text(STUDY)
    report("design", folder, "--out", tmp_path / "run")
    assert report("infer", tmp_path / "run", folder, "--out", tmp_path / "out")["accuracy"] > 0.9
    assert {path.suffix for path in (tmp_path / "run").rglob("*.*")} == {".json", ".safetensors"}


def test_arrays_with_ids_give_the_tables_result(folder, tmp_path):
    frames, arrays = blobs(), write(tmp_path / "arrays", {"labels": blobs()["labels"]})
    ids = frames["left"]["id"].to_numpy().astype(str)
    np.savez(arrays / "left.npz", ids=ids[::-1], values=frames["left"].drop("id").to_numpy()[::-1])
    np.save(arrays / "right.npy", frames["right"].drop("id").to_numpy())
    assert "needs one ID for each of its 240 rows" in mistake("design", arrays, "--out", tmp_path / "run")
    np.save(arrays / "right.ids.npy", ids)
    found, expected = (report("simulate", study, "--learner", "linear") for study in (arrays, folder))
    assert found["log_loss"] == expected["log_loss"]


@pytest.mark.parametrize(("name", "budget", "floor"), [("digits", 20_000, 0.989), ("watch", 13_000, 0.82)])
def test_the_examples_keep_their_accuracy_within_a_budget(tmp_path, name, budget, floor):
    assert (
        design_bytes(report("design", name, "--design-bytes", f"{budget // 1000}kB", "--out", tmp_path))
        <= budget
    )
    assert report("infer", tmp_path, name, "--out", tmp_path)["accuracy"] >= floor


def test_a_model_that_needs_more_than_the_budget_is_stopped(tmp_path):
    assert "--design-bytes is 20" in mistake(
        "design", "shared-noise", "--design-bytes", 20, "--out", tmp_path / "run"
    )


def test_prediction_without_a_node_needs_neither_its_file_nor_a_new_design(folder, tmp_path):
    report("design", folder, "--out", tmp_path / "run")
    (folder / "right.csv").unlink()
    arguments = ("infer", tmp_path / "run", folder, "--out", tmp_path / "out")
    assert "add --without right" in mistake(*arguments)
    found = report(*arguments, "--without", "right")
    assert (design_bytes(found), list(found["bytes"]["inference"]["nodes"])) == (0, ["left"])
    assert 0.55 < found["stated_accuracy"] < 0.78
    assert "made without 'right'" in run(*arguments, "--without", "right").stdout


def test_regression_runs_beside_its_baselines(tmp_path):
    frames = blobs(900)
    frames["labels"] = frames["labels"].with_columns(
        label=1000 + 20 * frames["left"]["y"] - 30 * frames["right"]["v"]
    )
    found = report(
        "simulate", write(tmp_path / "study", frames), "--task", "regress", "--out", tmp_path / "out"
    )
    assert max(found["rmse"], found["pooled_rmse"]) < 3 < 15 < found["best_node_rmse"]
    assert pl.read_csv(tmp_path / "out" / "predictions.csv").columns == ["id", "prediction", "label"]
    assert "--task regress" in mistake("simulate", tmp_path / "study")


def test_a_joint_design_is_used_by_separate_nodes(folder, tmp_path):
    assert (
        "were pooled"
        in report("design", folder, "--learner", "joint", "--out", tmp_path / "run")["notes"][-1]
    )
    inferred = report("infer", tmp_path / "run", folder, "--out", tmp_path / "out")
    assert (inferred["accuracy"] > 0.9, list(inferred["bytes"]["inference"]["nodes"])) == (
        True,
        ["left", "right"],
    )
