import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from studies import blobs, in_memory, write
from zerorate import InputError, storage
from zerorate.classification.design import Classifier, design_from_data
from zerorate.classification.inference import predict
from zerorate.errors import NodeError
from zerorate.federation import messages as m
from zerorate.federation.folds import GAP, make_folds
from zerorate.federation.memory import MemoryNodes
from zerorate.quantise import Quantiser
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans
from zerorate_protocol.codec import encode


class Overheard(MemoryNodes):
    """Keeps all traffic, and can tamper with the replies of `left`."""

    def __init__(self, names):
        super().__init__(names)
        self.requests, self.replies, self.tamper = [], [], lambda reply: reply

    def exchange(self, requests):
        replies = super().exchange(requests)
        self.requests += requests.values()
        self.replies += replies.values()
        return {name: self.tamper(reply) if name == "left" else reply for name, reply in replies.items()}


def both_phases(folder, tamper=lambda reply: reply):
    study, nodes, roster = in_memory(folder, Overheard)
    nodes.tamper = tamper
    classifier = design_from_data(nodes, roster, Settings(learner="linear").budgets(study), Settings())
    predict(nodes, classifier, roster, Settings())
    return nodes, classifier


def test_equal_ids_cost_a_digest_whatever_their_number(tmp_path):
    for rows in (240, 6000):
        nodes, _ = both_phases(write(tmp_path / str(rows), blobs(rows)))
        aligning = [
            r for r in nodes.requests if not isinstance(r, m.Propose | m.Refine | m.Install | m.Average)
        ]
        assert sum(len(encode(request)) for request in aligning) < 400


def test_test_labels_change_nothing_that_a_node_receives(tmp_path):
    frames = blobs()
    hidden = pl.when(pl.col("split") == "test").then(pl.lit("aardvark")).otherwise("label").alias("label")
    first, _ = both_phases(write(tmp_path / "a", frames))
    second, _ = both_phases(write(tmp_path / "b", frames | {"labels": frames["labels"].with_columns(hidden)}))
    assert list(map(encode, first.requests)) == list(map(encode, second.requests))


def test_ids_that_the_center_did_not_name_change_nothing_that_a_node_sends(tmp_path):
    sent = []
    for secret in ("alice", "zebedee-77"):
        frames = blobs()
        frames["left"] = pl.concat([frames["left"], frames["left"][:1].with_columns(id=pl.lit(secret))])
        sent.append(list(map(encode, both_phases(write(tmp_path / secret, frames))[0].replies)))
    assert sent[0] == sent[1]


@pytest.mark.parametrize(
    ("kind", "change", "said"),
    [
        (m.Means, lambda r: replace(r, receipt=m.Receipt(r.receipt.count, b"other")), "means of other rows"),
        (m.Means, lambda r: replace(r, codes=r.codes[1:]), "means of the wrong shape"),
        (m.Means, lambda r: replace(r, codes=r.codes + 999), "codes outside"),
        (
            m.Columns,
            lambda r: replace(r, quantiser=replace(r.quantiser, low=r.quantiser.low * np.nan)),
            "not finite",
        ),
        (m.Selected, lambda r: m.Installed(), "in place of Selected"),
    ],
)
def test_a_wrong_reply_is_refused_and_its_node_named(folder, kind, change, said):
    with pytest.raises(NodeError, match=f"'left'.*{said}"):
        both_phases(folder, lambda reply: change(reply) if isinstance(reply, kind) else reply)


def test_folds_keep_groups_whole_and_put_gaps_between_blocks_of_time():
    rows = np.arange(600)
    grouped = make_folds(Roster.from_arrays(label=rows % 2, group=rows // 50), rows, 0)
    assert grouped.method == "group"
    assert (np.ptp(grouped.of_row.reshape(12, 50), axis=1) == 0).all()
    timed = make_folds(Roster.from_arrays(label=rows // 300, run=rows // 300, time=rows % 300), rows, 0)
    assert timed.method == "blocks of time"
    for run in timed.of_row.reshape(2, 300):
        assert set(run) == {GAP, 0, 1, 2, 3, 4}
        assert not ((np.diff(run) != 0) & (run[1:] != GAP) & (run[:-1] != GAP)).any()


@pytest.mark.parametrize("seed", range(5))
def test_spans_stand_for_any_list_of_rows(seed):
    generator = np.random.default_rng(seed)
    positions = np.concatenate([np.arange(start, start + 5) for start in generator.integers(0, 40, 6)])
    spans, (start, stop) = Spans.of(positions), sorted(generator.integers(0, 31, 2))
    assert spans.positions().tolist() == spans.at(np.arange(30)).tolist() == positions.tolist()
    assert spans.part(start, stop).positions().tolist() == positions[start:stop].tolist()


@pytest.mark.parametrize(("bits", "best"), [(1, 0.3634), (2, 0.1188), (4, 0.01154)])
def test_a_quantiser_comes_near_the_best_uniform_one_for_a_gaussian(bits, best):
    values = np.random.default_rng(0).normal(size=(20_000, 1))
    assert np.mean((Quantiser.fit(values, bits).round(values) - values) ** 2) < 1.15 * best


def test_a_stored_design_comes_back_whole_and_damage_is_noticed(folder, tmp_path):
    _, classifier = both_phases(folder)
    manifest = tmp_path / "design.json"
    storage.save(classifier, manifest)
    assert storage.fingerprint(storage.load(Classifier, manifest)) == storage.fingerprint(classifier)
    (arrays,) = tmp_path.glob("*.safetensors")
    arrays.write_bytes(arrays.read_bytes()[:-1] + b"\x55")
    with pytest.raises(InputError, match="damaged"):
        storage.load(Classifier, manifest)
    manifest.write_text(json.dumps({"format": storage.FORMAT + 1}))
    with pytest.raises(InputError, match="upgrade zerorate"):
        storage.load(Classifier, manifest)
