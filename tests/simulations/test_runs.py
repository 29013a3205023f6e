import shutil
from collections import Counter

import polars as pl
import pytest

from studies import blobs, in_memory, write
from zerorate import InputError
from zerorate.classification.design import design_from_data
from zerorate.classification.inference import predict
from zerorate.federation.memory import MemoryNodes
from zerorate.studies.loading import load_study
from zerorate.studies.settings import Settings
from zerorate_protocol.codec import encode
from zerorate_protocol.ledger import phase_of
from zerorate_server.outputs import write_predictions
from zerorate_simulations import runs
from zerorate_simulations.examples import locate


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_seed_gives_one_design_in_memory_in_processes_and_restarted(folder, tmp_path):
    study, nodes, roster = in_memory(folder)
    settings = Settings(seed=3)
    classifier = design_from_data(nodes, roster, settings.budgets(study), settings)
    expected = predict(nodes, classifier, roster, Settings()).predictions
    for restart in (False, True):
        run = tmp_path / str(restart)
        assert runs.design(study, settings, run, restart=restart)["design"] == classifier.features.id
        assert runs.infer(run, study, Settings(), None, restart=restart).predictions.equals(expected)
    assert files(tmp_path / "True" / "nodes") == files(tmp_path / "False" / "nodes")
    assert runs.design(study, Settings(seed=4), tmp_path / "other")["design"] != classifier.features.id


def test_the_ledger_counts_the_encoded_messages(folder):
    sizes = Counter()

    class Measured(MemoryNodes):
        def exchange(self, requests):
            replies = super().exchange(requests)
            for name, request in requests.items():
                sizes[phase_of(request, designing=False), name, "down"] += len(encode(request))
                sizes[phase_of(request, designing=False), name, "up"] += len(encode(replies[name]))
            return replies

    study, nodes, roster = in_memory(folder, Measured)
    predict(nodes, design_from_data(nodes, roster, Settings().budgets(study), Settings()), roster, Settings())
    counted = runs.simulate(study, Settings()).report["bytes"]
    for phase in ("design", "inference"):
        for name in study.node_names:
            assert counted[phase]["nodes"][name] == {way: sizes[phase, name, way] for way in ("up", "down")}


def test_inference_bytes_do_not_grow_with_the_batch():
    study = load_study(locate("shared-noise"))
    small, large = (runs.simulate(study, Settings(rows=rows, trials=20)).report for rows in (10, 20_000))
    assert small["bytes"]["inference"] == large["bytes"]["inference"]
    assert small["decisions"] == large["decisions"] == 40


@pytest.mark.parametrize(("name", "floor"), [("digits", 0.985), ("watch", 0.82)])
def test_the_examples_reach_their_accuracy_and_beat_the_best_node(name, floor):
    report = runs.simulate(load_study(locate(name)), Settings()).report
    assert report["accuracy"] >= floor
    assert report["best_node_accuracy"] < min(report["accuracy"], report["pooled_accuracy"])


def test_a_study_with_no_labels_is_predicted_in_full(folder, tmp_path):
    runs.design(load_study(folder), Settings(), tmp_path / "run")
    new = blobs(rows=30, seed=9)
    labels = new.pop("labels")
    runs.infer(tmp_path / "run", load_study(write(tmp_path / "new", new)), Settings(), tmp_path / "out")
    predictions = pl.read_csv(tmp_path / "out" / "predictions.csv")
    assert predictions["id"].equals(labels["id"])
    assert (predictions["prediction"] == labels["label"]).mean() > 0.9


def test_a_models_test_runs_on_real_files(tmp_path):
    model = (locate("shared-noise") / "study.toml").read_text()
    nodes = "".join(
        f'[nodes.{name}]\ndata = "{name}.csv"\nsymbols = ["off", "on"]\n' for name in ("left", "right")
    )
    ids = [f"t{index}" for index in range(1, 13)]
    left = pl.DataFrame({"id": ids, "state": ["off"] * 12})
    write(tmp_path, {"left": left, "right": left.with_columns(state=pl.Series(["off"] * 5 + ["on"] * 7))})
    (tmp_path / "study.toml").write_text(model + nodes)
    predictions = runs.simulate(load_study(tmp_path), Settings(rows=5)).predictions
    assert predictions.select("prediction", "first_id", "last_id").rows() == [
        ("quiet", "t1", "t5"),
        ("alarm", "t6", "t10"),
        ("alarm", "t11", "t12"),
    ]
    assert predictions["statistic"].to_list() == pytest.approx([-0.209197, 0.9641, 0.9641], abs=1e-5)


def test_a_new_design_replaces_the_old_and_keeps_other_files(folder, tmp_path):
    study, run = load_study(folder), tmp_path / "run"
    runs.design(study, Settings(), run)
    (run / "notes.txt").write_text("mine")
    runs.design(study, Settings(seed=1), run)
    runs.design(study, Settings(seed=1), tmp_path / "fresh")
    assert files(run).keys() - files(tmp_path / "fresh").keys() == {(run / "notes.txt").relative_to(run)}


def test_a_node_with_another_design_or_another_nodes_part_is_refused(folder, tmp_path):
    study, nodes = load_study(folder), tmp_path / "run" / "nodes"
    runs.design(study, Settings(), tmp_path / "run")
    runs.design(study, Settings(seed=1), tmp_path / "other")
    for source, said in (
        (nodes / "right", "the part of node 'right'"),
        (tmp_path / "other/nodes/left", "not hold the design"),
    ):
        shutil.rmtree(nodes / "left")
        shutil.copytree(source, nodes / "left")
        with pytest.raises(InputError, match=f"Node 'left'.*{said}"):
            runs.infer(tmp_path / "run", study, Settings(), None)


def test_an_absent_node_is_refused(folder, tmp_path):
    runs.design(load_study(folder), Settings(), tmp_path / "run")
    (folder / "right.csv").unlink()
    with pytest.raises(InputError, match="needs node 'right'"):
        runs.infer(tmp_path / "run", load_study(folder), Settings(), None)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    typed = ["=1+1", "@SUM(A1)", "-2+cmd|x", "-1", "+3.5", "-", "a=b"]
    path = write_predictions([pl.DataFrame({"id": typed, "prediction": typed, "statistic": -1.0})], tmp_path)
    guarded = ["'=1+1", "'@SUM(A1)", "'-2+cmd|x", "-1", "+3.5", "-", "a=b"]
    assert pl.read_csv(path).rows() == [(text, text, -1.0) for text in guarded]
