import subprocess
import sys

import polars as pl
import pytest

from known_answers import BINARY, CLASSES
from studies import blobs, mistake, report, run, write

TABLE = 'task = "test"\n[model]\nkind = "table"\nnodes = ["a", "b"]\n'


def study_file(tmp_path, text):
    (tmp_path / "study.toml").write_text(text)
    return tmp_path / "study.toml"


def test_simulate_shows_accuracy_beside_the_baselines_and_the_bytes(folder):
    done = run("simulate", folder)
    for expected in ("Accuracy", "best single node", "all columns pooled", "inference", " B"):
        assert expected in done.stdout
    assert "Nodes are learning" in done.stderr


def test_design_then_infer_equals_simulate(folder, tmp_path):
    report("design", folder, "--out", "run", "--dims", 1, "--bits", 4, cwd=tmp_path)
    inferred = report("infer", "run", folder, "--out", "out", cwd=tmp_path)
    simulated = report("simulate", folder, "--out", "both", "--dims", 1, "--bits", 4, cwd=tmp_path)
    assert inferred["accuracy"] == simulated["accuracy"] > 0.9
    assert inferred["bits_per_decision"] == 8
    assert (tmp_path / "out/predictions.csv").read_text() == (tmp_path / "both/predictions.csv").read_text()


def test_observed_errors_agree_with_limits():
    computed = report("limits", "shared-noise", "--rows", 20)
    simulated = report("simulate", "shared-noise", "--rows", 20, "--trials", 20_000)
    assert computed["errors"] == pytest.approx(BINARY["shared_noise"]["exact_errors"][20])
    assert simulated["errors"] == pytest.approx(computed["errors"], abs=0.012)
    assert simulated["error_bounds"] == pytest.approx([0.7054] * 2, abs=1e-4)


def test_the_sequential_rule_needs_far_fewer_rows():
    simulated = report("simulate", "shared-noise", "--rule", "sequential", "--error", 1e-3)
    assert simulated["scored"] == [2000, 2000]
    assert report("limits", "shared-noise", "--error", 1e-3)["rows_needed"] > 2.5 * simulated["mean_rows"]


def test_a_table_is_classified_at_its_expected_accuracy(tmp_path):
    tables = ", ".join(f"c{index} = {table}" for index, table in enumerate(CLASSES["weights"]))
    model = '[model]\nkind = "table"\nnodes = ["x", "y", "z"]\n'
    model += f"priors = {CLASSES['priors']}\ntables = {{ {tables} }}"
    path = study_file(tmp_path, model)
    assert report("limits", path, "--dims", 1)["h_score"] == pytest.approx(
        CLASSES["h_score_best_found_by_dims"][1]
    )
    simulated = report("simulate", path, "--trials", 40_000)
    assert simulated["accuracy"] == pytest.approx(
        simulated["expected_accuracies"][simulated["head"]], abs=0.01
    )


def test_a_stored_test_takes_another_batch_size_or_rule(tmp_path):
    designed = report("design", "watch", "--task", "test", "--null", "ROW", "--out", tmp_path)
    assert (designed["rows"], designed["hypotheses"][0]) == (16, "ROW")
    shorter = report("infer", tmp_path, "watch", "--rows", 4, "--out", tmp_path)
    decisions = pl.read_csv(tmp_path / "predictions.csv")
    assert (decisions["count"].sum(), decisions["count"].max()) == (1563, 4)
    assert shorter["stated_mean_error"] > designed["stated_mean_error"]
    assert "changes detected" in run("infer", tmp_path, "watch", "--rule", "cusum", "--out", tmp_path).stdout


def test_rows_with_no_order_are_drawn_by_class_for_scoring_only(folder, tmp_path):
    simulated = report("simulate", folder, "--task", "test", "--rows", 4, "--out", tmp_path)
    assert simulated["errors"] == [0, 0, 0]
    assert any("drawn from each class" in note for note in simulated["notes"])
    assert report("infer", tmp_path, folder, "--out", tmp_path)["mixed"] == 15


def test_an_infinite_exponent_is_valid_json_and_is_explained(tmp_path):
    path = study_file(tmp_path, TABLE + "tables = { x = [[1, 0], [0, 0]], y = [[0, 0], [0, 1]] }")
    simulated = report("simulate", path)
    assert (simulated["exponent"], simulated["case"], simulated["errors"]) == (None, "separable", [0, 0])
    assert "infinite" in run("limits", path).stdout


def test_names_cannot_steer_the_terminal(tmp_path):
    frames = blobs()
    frames["[bold]\x1b[2J"] = frames.pop("left")
    printed = run("simulate", write(tmp_path, frames)).stdout
    assert "[bold]\\x1b[2J" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[labels]\ndata = "l.csv"\n[nodes.a]\ndata = "gone.csv"', "There is no file"),
        ('[nodes.a]\ndata = "a.csv"\ndim = 2', "unknown key 'nodes.a.dim'; did you mean 'dims'?"),
        (TABLE + "tabels = {}", "unknown key 'model.tabels'; did you mean 'tables'?"),
        (TABLE.replace("table", "tabel"), "unknown model kind 'tabel'"),
        (
            TABLE + "tables = { x = [[1, -2], [1, 1]], y = [[1, 1], [1, 1]] }",
            "'x' has the weight -2 at [0, 1]",
        ),
        (TABLE + "tables = { x = [[1, 2], [1, 1]], y = [[1, 1, 1], [1, 1, 1]] }", "'y' has shape (2, 3)"),
        (TABLE + "tables = { x = [[1, 2], [1]], y = [1, 1] }", "'x' has rows of different lengths"),
        (TABLE + 'tables = { x = "gone.npy", y = [1, 1] }', "There is no file"),
        ("task = test", "is not a TOML file"),
    ],
)
def test_a_mistake_in_a_study_is_one_sentence(tmp_path, text, said):
    assert said in mistake("simulate", study_file(tmp_path, text))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("simulate digts", "the built-in examples are 'digits'"),
        ("simulate digits --bits 0", "--bits cannot be 0"),
        ("simulate digits --learner kernl", "did you mean 'kernel'?"),
        ("simulate digits --rule cusum", "takes no --rule"),
        ("simulate shared-noise --rows 1000000000", "and the limit is"),
        ("limits digits", "no [model]"),
        ("infer nowhere digits --out out", "There is no design in"),
    ],
)
def test_a_mistake_in_a_command_is_one_sentence(tmp_path, arguments, said):
    assert said in mistake(*arguments.split(), cwd=tmp_path)


def test_help_and_import_load_no_heavy_library():
    check = "import sys, zerorate, zerorate_cli.main; print({'numpy', 'flwr', 'polars'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    "package", ["zerorate_server.app", "zerorate_client.app", "zerorate_simulations.grid"]
)
def test_flower_is_imported_with_its_telemetry_off(package):
    check = f"import {package}, flwr.supercore.telemetry as t; print(t.FLWR_TELEMETRY_ENABLED)"
    assert (
        subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, env={}).stdout == "0\n"
    )
