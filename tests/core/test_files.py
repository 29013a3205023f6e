"""Files as people save them, and the mistakes in them."""

import gzip

import numpy as np
import polars as pl
import pytest

from studies import blobs, in_memory, write
from zerorate import InputError
from zerorate.classification.design import design_from_data
from zerorate.classification.inference import predict
from zerorate.studies.settings import Settings
from zerorate.tables.cells import numbers
from zerorate.tables.table import Table


def outcome(folder):
    study, nodes, roster = in_memory(folder)
    classifier = design_from_data(nodes, roster, Settings(learner="linear").budgets(study), Settings())
    return classifier, predict(nodes, classifier, roster, Settings())


def changed(folder, **changes):
    frames = blobs()
    return write(folder, frames | {name: change(frames[name]) for name, change in changes.items()})


def with_cell(column, value, row=5):
    return lambda frame: frame.with_columns(frame[column].cast(pl.String).scatter(row, value))


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.sample(fraction=1, shuffle=True, seed=1).write_csv(path),
        lambda frame, path: frame.select("y", "x", pl.col("id").alias(" Id ")).write_csv(path),
        lambda frame, path: frame.write_csv(path, separator=";", decimal_comma=True),
        lambda frame, path: frame.write_csv(path, include_bom=True, line_terminator="\r\n"),
        lambda frame, path: frame.write_csv(path, quote_style="always"),
        lambda frame, path: path.write_text(
            "Sensor export\n\n" + frame.write_csv().replace("\nr9,", "\n\n,,\nr9,")
        ),
        lambda frame, path: frame.with_row_index("").write_csv(path),
        lambda frame, path: frame.write_csv(path.with_suffix(".tsv"), separator="\t"),
        lambda frame, path: frame.write_excel(path.with_suffix(".xlsx"), position=(2, 0)),
        lambda frame, path: frame.write_parquet(path.with_suffix(".parquet")),
        lambda frame, path: path.with_suffix(".csv.gz").write_bytes(
            gzip.compress(frame.write_csv().encode())
        ),
    ],
    ids=[
        "shuffled",
        "id last",
        "semicolons",
        "windows",
        "quoted",
        "title",
        "index",
        "tsv",
        "xlsx",
        "parquet",
        "gzip",
    ],
)
def test_a_file_saved_another_way_gives_the_same_design(folder, save):
    clean, _ = outcome(folder)
    (folder / "left.csv").unlink()
    save(blobs()["left"], folder / "left.csv")
    assert outcome(folder)[0].features.id == clean.features.id


@pytest.mark.parametrize(
    "typed",
    [
        ["-1234.5", "990", "1000", "0.25"],
        ["−1,234.5", "990", "1,000", "0.25"],
        ["-1.234,5", "990", "1.000", "0,25"],
        ["-1 234,5", "990", "1\u202f000", "0,25"],
        ["-1'234.5", "９９０", "1'000", ".25"],
    ],
)
def test_numbers_are_read_as_their_writers_meant(typed):
    table = Table.from_values("The table", {"x": typed, "whole": [typed[1], typed[2]] * 2})
    assert numbers(table, ["x"], np.arange(4))[:, 0].tolist() == [-1234.5, 990, 1000, 0.25]
    if "," in typed[2]:
        with pytest.raises(InputError, match="could mark decimals or thousands"):
            numbers(table, ["whole"], np.arange(4))
    else:
        assert numbers(table, ["whole"], np.arange(2))[:, 0].tolist() == [990, 1000]


def test_columns_of_one_name_at_two_nodes_stay_separate(folder, tmp_path):
    renamed = changed(tmp_path / "renamed", right=lambda frame: frame.rename({"u": "x", "v": "y"}))
    assert outcome(renamed)[1].predictions.equals(outcome(folder)[1].predictions)


def test_a_new_category_is_counted_and_labels_that_differ_in_case_are_noted(tmp_path):
    kinds, labels = ["p", "q"] * 118 + ["new"] * 4, pl.Series(["ant", "bee", "cat", "Ant", "bee", "cat"] * 40)
    classifier, inference = outcome(
        changed(
            tmp_path,
            left=lambda f: f.with_columns(kind=pl.Series(kinds)),
            labels=lambda f: f.with_columns(label=labels),
        )
    )
    assert "'left' met a category not seen in design in 4 cells" in inference.report["notes"][0]
    assert "'Ant', 'ant' differ only in case" in classifier.report["notes"][0]


def test_ids_and_labels_come_back_as_typed(tmp_path):
    odd = ["007", "7", "7.0", "NA", "9007199254740993"]
    frames = {
        name: frame.with_columns(frame["id"].scatter(range(235, 240), odd)) for name, frame in blobs().items()
    }
    frames["labels"] = frames["labels"].with_columns(
        pl.col("label").replace({"ant": "-1", "bee": "01", "cat": "é"})
    )
    predictions = outcome(write(tmp_path, frames))[1].predictions
    assert set(odd) <= set(predictions["id"])
    assert set(predictions["prediction"]) == {"-1", "01", "é"}


def test_two_spellings_of_an_accent_are_one_label(tmp_path):
    spelled = ["\u00e9" if row % 4 == 0 else "e\u0301" if row % 2 == 0 else "x" for row in range(240)]
    classifier, _ = outcome(
        changed(tmp_path, labels=lambda frame: frame.with_columns(label=pl.Series(spelled)))
    )
    assert classifier.classes == ("x", "\u00e9")


def test_only_rows_that_every_node_holds_are_used(tmp_path):
    classifier, inference = outcome(changed(tmp_path, left=lambda f: f[10:], right=lambda f: f[:-5]))
    assert classifier.report["alignment"] == {
        "rows": 225,
        "dropped_at_center": 15,
        "nodes": {"left": {"kept": 225, "dropped": 5}, "right": {"kept": 225, "dropped": 10}},
    }
    assert (inference.report["decisions"], inference.report["accuracy"] > 0.9) == (55, True)


def test_with_no_split_rows_are_held_out_and_never_learned_from(tmp_path):
    classifier, inference = outcome(changed(tmp_path, labels=lambda frame: frame.drop("split")))
    assert (classifier.report["training_rows"], inference.report["decisions"]) == (180, 60)
    assert not set(classifier.used.ids.tobytes().decode().split("\0")) & set(inference.predictions["id"])


def test_unlabelled_rows_are_left_out_and_counted(tmp_path):
    classifier, _ = outcome(changed(tmp_path, labels=with_cell("label", None)))
    assert classifier.report["notes"] == ["1 rows with no label were left out."]


def test_the_label_among_a_nodes_columns_is_flagged(tmp_path):
    classifier, _ = outcome(changed(tmp_path, left=lambda frame: frame.with_columns(code=np.arange(240) % 3)))
    assert "Probable leak: at node 'left', 'code'" in classifier.report["notes"][0]


def test_at_inference_columns_are_found_by_name(folder, tmp_path):
    study, nodes, roster = in_memory(folder)
    classifier = design_from_data(nodes, roster, Settings().budgets(study), Settings())
    expected = predict(nodes, classifier, roster, Settings()).predictions
    nodes.tables = in_memory(changed(tmp_path / "a", left=lambda f: f.select("y", "id", "x", extra=1)))[
        1
    ].tables
    assert predict(nodes, classifier, roster, Settings()).predictions.equals(expected)
    nodes.tables = in_memory(changed(tmp_path / "b", left=lambda frame: frame.drop("y")))[1].tables
    with pytest.raises(InputError, match=r"left\.csv has no column 'y'"):
        predict(nodes, classifier, roster, Settings())


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"left": lambda frame: frame.drop("id")}, r"left\.csv has no column 'id' among 'x', 'y'.*row_order"),
        ({"left": with_cell("id", "r1")}, r"the ID 'r1' twice, on lines 3 and 7"),
        ({"left": with_cell("x", "inf")}, r"'inf' in column 'x' \(ID 'r5', line 7\)"),
        ({"left": with_cell("x", "broken")}, r"'broken' in column 'x' \(ID 'r5', line 7\)"),
        (
            {"left": lambda frame: frame.with_columns(id="0" + pl.col("id"))},
            r"'left' shares no ID.*'0a###'.*'a###'",
        ),
        ({"left": lambda frame: frame.clear()}, "has no rows"),
        ({"labels": lambda frame: frame.with_columns(label=pl.lit("ant"))}, "two classes or more"),
        ({"labels": with_cell("label", "dog")}, "Only one training row has the label 'dog'"),
        ({"labels": with_cell("split", "validation")}, "'train' or 'test' belongs"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, changes, said):
    with pytest.raises(InputError, match=said):
        outcome(changed(tmp_path, **changes))
