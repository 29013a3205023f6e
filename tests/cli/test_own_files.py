"""`init`, `split` and `check`, and the limits on what a user can bring."""

import gzip
import json
import resource
import subprocess
import zipfile

import numpy as np
import polars as pl
import pytest

from studies import blobs, command, in_memory, run, write
from zerorate import InputError
from zerorate.studies.checking import check
from zerorate.studies.loading import load_study
from zerorate.studies.splitting import split_table
from zerorate.studies.starting import write_study


def test_init_finds_ids_and_labels_under_other_names(tmp_path):
    frames, odd = blobs(), 'a "b"\n[x]'
    lab = frames["right"].with_columns(Outcome=frames["labels"]["label"]).rename({"id": "case_no", "v": odd})
    write(tmp_path, {"scans.2024": frames["left"].rename({"id": "Case"}), "lab": lab})
    assert run("init", tmp_path).returncode == 0
    study, nodes, roster = in_memory(tmp_path)
    assert (study.task, roster.classes) == ("classify", ("ant", "bee", "cat"))
    assert {name: table.columns for name, table in nodes.tables.items()} == {
        "lab": ("u", odd),
        "scans.2024": ("x", "y"),
    }
    with pytest.raises(InputError, match="is never replaced"):
        write_study(tmp_path)


def test_init_takes_many_numbers_for_a_quantity_and_says_what_it_cannot_find(tmp_path):
    frames = blobs()
    write_study(
        write(tmp_path / "a", {"left": frames["left"], "labels": frames["right"].select("id", price="u")})
    )
    assert (load_study(tmp_path / "a").task, load_study(tmp_path / "a").labels.label) == ("regress", "price")
    with pytest.raises(InputError, match="holds the labels"):
        write_study(write(tmp_path / "b", {name: frames[name] for name in ("left", "right")}))
    with pytest.raises(InputError, match="no column of IDs in common"):
        write_study(write(tmp_path / "c", {name: frame.drop("id") for name, frame in frames.items()}))


def test_split_gives_back_the_tables_that_were_pooled(folder, tmp_path):
    frames = blobs()
    pooled = frames["labels"].join(frames["left"], on="id").join(frames["right"], on="id")
    pooled.write_csv(tmp_path / "all.csv")
    done = run("split", "all.csv", "--node", "left=x,y", "--node", "right=[uv]", cwd=tmp_path)
    assert "zerorate simulate all" in done.stdout, done.stderr
    for name in frames:
        assert (tmp_path / "all" / f"{name}.csv").read_text() == (folder / f"{name}.csv").read_text()
    pooled.drop("id").rename({"x": "arm_x", "y": "arm_y", "u": "leg1", "v": "leg2"}).write_parquet(
        tmp_path / "a.parquet"
    )
    assert split_table(tmp_path / "a.parquet", tmp_path / "b", None, None, {}, None) == {
        "arm": ["arm_x", "arm_y"],
        "leg": ["leg1", "leg2"],
    }
    assert check(load_study(tmp_path / "b"))["test_rows"] == 60
    for groups, said in [
        ({"../up": ["x"]}, "cannot be one"),
        ({"a": ["label"]}, "No column that a node may have"),
    ]:
        with pytest.raises(InputError, match=said):
            split_table(tmp_path / "all.csv", tmp_path / "c", None, None, groups, None)
    with pytest.raises(InputError, match="nothing is replaced"):
        split_table(tmp_path / "all.csv", folder, None, None, {}, 2)


def test_check_shows_overlap_and_types_and_every_files_problem(tmp_path):
    frames = blobs()
    left = frames["left"][10:].with_columns(
        kind=pl.Series(["p", "q"] * 115), same=1, copy=frames["labels"]["label"][10:]
    )
    found = check(load_study(write(tmp_path, frames | {"left": left})))
    assert (found["common_rows"], found["training_rows"], found["test_rows"], found["problems"]) == (
        230,
        170,
        60,
        [],
    )
    assert found["nodes"]["left"] | {"columns": 0} == {
        "rows": 230,
        "shared": 230,
        "columns": 0,
        "empty_cells": 0,
        "numeric": ["x", "y"],
        "categorical": ["copy", "kind"],
        "unusable": ["same"],
    }
    assert "Probable leak: at node 'left', 'copy'" in found["notes"][-1]
    broken = {
        "left": pl.concat([left, left[:1]]),
        "right": frames["right"].with_columns(frames["right"]["u"].cast(pl.String).scatter(5, "?!")),
    }
    done = run("check", write(tmp_path, broken), "--json")
    first, second = json.loads(done.stdout)["problems"]
    assert (done.returncode, "twice" in first, "'?!' in column 'u'" in second) == (2, True, True)


def too_many_nodes(folder):
    (folder / "study.toml").write_text(
        "".join(f'[nodes.n{index}]\ndata = "left.csv"\n' for index in range(1001))
    )


def too_many_columns(folder):
    (folder / "left.csv").write_text("id," + ",".join(f"c{index}" for index in range(300_000)) + "\n")


def too_many_classes(folder):
    blobs(900)["labels"].with_columns(label="id").write_csv(folder / "labels.csv")


def a_line_with_no_end(folder):
    (folder / "left.csv").unlink()
    (folder / "left.csv.gz").write_bytes(gzip.compress(b"id,x\n1,") + gzip.compress(b"7" * 2**24) * 600)


def a_workbook_that_claims_gigabytes(folder):
    (folder / "left.csv").unlink()
    with zipfile.ZipFile(folder / "left.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = 2**33


def too_many_cells_in_a_model(folder):
    np.lib.format.open_memmap(folder / "huge.npy", "w+", np.uint8, (500, 500, 500))
    model = 'kind = "table"\nnodes = ["a", "b", "c"]\ntables = { x = "huge.npy", y = "huge.npy" }'
    (folder / "study.toml").write_text(f'task = "test"\n[model]\n{model}')


@pytest.mark.parametrize(
    "bring",
    [
        too_many_nodes,
        too_many_columns,
        too_many_classes,
        a_line_with_no_end,
        a_workbook_that_claims_gigabytes,
        too_many_cells_in_a_model,
    ],
)
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(folder, bring):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    bring(folder)
    threads = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    done = subprocess.run(
        command("check", folder), capture_output=True, text=True, preexec_fn=cap, env=threads
    )
    assert done.returncode == 2, done.stderr
    assert "and the limit is" in done.stderr
