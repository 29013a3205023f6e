"""Tables that are read in pieces give what they give when read whole."""

import gzip

import numpy as np
import polars as pl
import pytest

from studies import blobs, in_memory, write
from zerorate import InputError
from zerorate.classification.design import design_from_data
from zerorate.classification.inference import predict
from zerorate.studies.schema import Source
from zerorate.studies.settings import Settings
from zerorate.tables import cells
from zerorate.tables.following import Follower
from zerorate.tables.ids import Ids, canonical_order
from zerorate.tables.roster import natural_ranks
from zerorate.tables.streamed import StreamedTable, open_table, read_table
from zerorate.tables.table import Table

SAVES = {
    "plain": lambda frame, path: frame.write_csv(path),
    "shuffled": lambda frame, path: frame.sample(fraction=1, shuffle=True, seed=1).write_csv(path),
    "semicolons": lambda frame, path: frame.write_csv(path, separator=";", decimal_comma=True),
    "windows": lambda frame, path: frame.write_csv(
        path, include_bom=True, line_terminator="\r\n", null_value="NA"
    ),
    "quoted": lambda frame, path: frame.with_columns(note=pl.lit('two\nlines, "quoted"')).write_csv(path),
    "title and blanks": lambda frame, path: path.write_text(
        "Export\n\n" + frame.write_csv().replace("\nr99,", "\n\n,,,\nr99,")
    ),
    "index and no last newline": lambda frame, path: path.write_text(
        frame.with_row_index("").write_csv().rstrip()
    ),
    "parquet": lambda frame, path: frame.reverse().write_parquet(path.with_suffix(".parquet")),
    "gzip": lambda frame, path: path.with_suffix(".csv.gz").write_bytes(
        gzip.compress(frame.write_csv().encode())
    ),
}


@pytest.fixture
def in_pieces(monkeypatch):
    def shrink():
        for name, size in {"LARGE": 400, "BYTES_IN_A_PIECE": 700, "_CELLS_IN_A_PIECE": 130}.items():
            monkeypatch.setattr(f"zerorate.tables.pieces.{name}", size)
        monkeypatch.setattr("zerorate.federation.means.NUMBERS_IN_A_REPLY", 50)

    return shrink


def outcome(folder, read):
    study, nodes, roster = in_memory(folder)
    nodes.tables = {name: read(node.source()) for name, node in study.nodes.items()}
    design = design_from_data(nodes, roster, Settings(learner="linear").budgets(study), Settings())
    return nodes.tables["left"], design.features.id, predict(nodes, design, roster, Settings()).predictions


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_design_and_predictions_do_not_depend_on_pieces(tmp_path, in_pieces, save):
    frames = blobs()
    left = frames.pop("left").with_columns(kind=pl.Series(["007", "b", "c", None] * 60))
    save(left.with_columns(left["y"].scatter([3, 200], None)), write(tmp_path, frames) / "left.csv")
    whole, design, predictions = outcome(tmp_path, read_table)
    in_pieces()
    streamed, again, predicted = outcome(tmp_path, open_table)
    assert isinstance(streamed, StreamedTable)
    assert len(streamed.heights) > 5
    assert (again, predicted.equals(predictions)) == (design, True)
    held = read_table(streamed.source)
    assert held.frame.equals(whole.frame)
    assert "note" in whole.columns or np.array_equal(held.lines, whole.lines)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\nr200,", "\nr200,7,"),
        ("\nr200,", "\nr200;"),
        ("\nr200,", "\nr7,"),
        ("\nr200,", "\n,"),
        ("\nr200,", "\nr200,x"),
    ],
)
def test_a_mistake_in_a_late_piece_is_named_as_in_a_small_file(folder, in_pieces, old, new):
    (folder / "left.csv").write_text((folder / "left.csv").read_text().replace(old, new))
    with pytest.raises(InputError, match="202") as small:
        outcome(folder, read_table)
    in_pieces()
    with pytest.raises(InputError) as large:
        outcome(folder, open_table)
    assert str(large.value) == str(small.value)


@pytest.mark.parametrize("form", ["{}", "r{}", "{:05}", "é{}x", "0{}", "a-{0}-{0}"])
def test_the_quick_ways_to_order_ids_agree_with_sorting(form):
    ids = pl.Series(
        "id", [form.format(number) for number in np.random.default_rng(0).choice(3000, 500, replace=False)]
    )
    ordered = ids.gather(canonical_order(ids))
    assert ordered.to_list() == sorted(ids, key=lambda text: (len(text.encode()), text.encode()))
    assert canonical_order(ordered) is None
    assert not Ids(500, ordered).in_natural_order or (np.diff(natural_ranks(ordered)) > 0).all()
    assert not Ids(3, pl.Series(["b1", "c0", "a10"])).in_natural_order


def test_a_growing_file_gives_each_row_once_however_its_bytes_arrive(tmp_path):
    content, path = SAVES["quoted"](blobs(30)["left"], None).encode(), tmp_path / "live.csv"
    path.touch()
    follower, frames = Follower(path, "id"), []
    for end in [*range(0, len(content), 7), len(content)]:
        path.write_bytes(content[:end])
        frames += [sheet.frame] if (sheet := follower.read()) else []
    assert pl.concat(frames).drop("id").equals(read_table(Source(data=path)).frame)


def test_a_followed_file_that_is_replaced_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("zerorate.tables.following._SECONDS_FOR_A_REWRITE", -1)
    (tmp_path / "live.csv").write_text("id,x\n1,5\n")
    follower = Follower(tmp_path / "live.csv", "id")
    assert follower.read().frame.height == 1
    (tmp_path / "live.csv").write_text("id,x\n8,5\n9,5\n")
    with pytest.raises(InputError, match="only append to it"):
        follower.read()


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(["é", "e\u0301", None, "", "b"]),
        pl.Series([1.0, float("nan"), None, 2.5, 1.0]),
        pl.Series([3, None, 1, 3, 2]),
        pl.Series([True, False, None, True, True]),
        pl.Series(["a", "b", None, "a", "c"], dtype=pl.Categorical),
        pl.Series(["a", "b", None, "a", "a"], dtype=pl.Enum(["c", "b", "a"])),
        pl.Series([0, 1, None, 1, 0]).cast(pl.Date),
        pl.Series([None] * 5),
    ],
    ids=lambda column: str(column.dtype),
)
def test_distinct_words_are_the_words_of_each_row(column):
    frame = pl.concat([pl.DataFrame({"x": part}) for part in (column[:2], column[2:])], rechunk=False)
    table = Table("made", Ids(5), frame, None)
    text, places = cells.distinct_words(table, "x")
    assert text.gather(places).to_list() == cells.words(table, "x").to_list()
