"""Rounds, budgets of bytes, totals shared out, and nodes that add nothing or are absent."""

import numpy as np
import pytest

import zerorate
from zerorate import InputError, api
from zerorate.classification.design import design_from_data
from zerorate.classification.inference import predict
from zerorate.federation.costs import size_bound
from zerorate.federation.memory import MemoryNodes, tables_of
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster
from zerorate_protocol.codec import encode
from zerorate_protocol.ledger import phase_of


def views_of(rows=4000, classes=4, seed=0):
    generator = np.random.default_rng(seed)
    labels = generator.integers(0, classes, rows)
    centers = np.random.default_rng(1).normal(size=(3, classes, 3))
    views = {
        name: own[labels] + generator.normal(size=(rows, 3)) for name, own in zip("abc", centers, strict=True)
    }
    return views, labels


def scored(train, test, **settings):
    designed = zerorate.design_classifier(*train, **{"learner": "linear"} | settings)
    return designed, designed.predict(*test).report


@pytest.fixture
def design_sizes(monkeypatch):
    """The encoded size of every design message. No bound may be under the real size."""
    sizes = []

    class Measured(MemoryNodes):
        def exchange(self, requests):
            replies = super().exchange(requests)
            for name, request in requests.items():
                if phase_of(request, designing=False) == "design":
                    sizes.extend(len(encode(message)) for message in (request, replies[name]))
                    assert sizes[-2] <= size_bound(request) and sizes[-1] <= size_bound(replies[name])
            return replies

    monkeypatch.setattr(api, "nodes_for", lambda names, *_: Measured(names))
    return sizes


@pytest.mark.parametrize("dims", [None, 1])
@pytest.mark.parametrize("budget", [2500, 4000, 9000, 30_000, 45_000])
def test_the_budget_is_hard_and_still_buys_accuracy(design_sizes, budget, dims):
    _, report = scored(views_of(), views_of(seed=2), design_bytes=budget, dims=dims)
    assert min(budget, 20_000) / 2 < sum(design_sizes) <= budget
    assert report["accuracy"] > scored(views_of(), views_of(seed=2), dims=dims)[1]["accuracy"] - 0.03


def shared_noise(rows, seed):
    """`hum` says nothing of the label, and everything about the noise that `signal` suffers."""
    generator = np.random.default_rng(seed)
    level, hum = generator.normal(size=rows), 2 * generator.normal(size=rows)
    return {"signal": level + hum + 0.3 * generator.normal(size=rows), "hum": hum}, level


@pytest.mark.parametrize("budget", [3000, 8000, 14_000, 20_000, 40_000])
def test_the_budget_holds_over_many_rounds_and_for_numbers(design_sizes, budget):
    zerorate.design_regressor(*shared_noise(3000, 0), learner="linear", design_bytes=budget)
    assert sum(design_sizes) <= budget


def test_a_budget_that_is_too_small_names_one_that_works():
    with pytest.raises(InputError, match="too little") as refusal:
        zerorate.design_classifier(*views_of(), design_bytes=300)
    enough = int(str(refusal.value).rpartition(" ")[2].strip(".").replace(",", ""))
    assert (
        "nodes learned from"
        in scored(views_of(), views_of(seed=2), design_bytes=enough)[0].report["notes"][0]
    )


def test_a_second_round_finds_the_node_that_sees_only_noise():
    (views, level), (new, truth) = shared_noise(3000, 0), shared_noise(3000, 1)
    one, more = (scored((views, level > 0), (new, truth > 0), design_rounds=rounds) for rounds in (1, None))
    assert one[1]["accuracy"] < 0.7 < 0.88 < more[1]["accuracy"]
    worth = more[0].report["worth"]["hum"]
    assert worth["alone"] < 0.55 and worth["lost_without"] > 0.1


def test_rounds_stop_when_nothing_is_left():
    assert scored(views_of(), views_of(seed=2))[0].report["design_rounds"] == 1


def with_extras(seed):
    views, labels = views_of(seed=seed)
    return views | {
        "noise": np.random.default_rng(seed + 9).normal(size=(len(labels), 20)),
        "copy": views["a"],
    }, labels


def test_a_node_of_noise_and_a_copy_cost_under_half_a_point():
    plain = scored(views_of(), views_of(seed=2), learner="auto")[1]["accuracy"]
    designed, report = scored(with_extras(0), with_extras(2), learner="auto")
    assert report["accuracy"] > plain - 0.005
    worth = designed.report["worth"]
    assert (
        max(abs(worth[name]["lost_without"]) for name in ("noise", "copy", "a"))
        < 0.005
        < worth["b"]["lost_without"]
    )


@pytest.mark.parametrize("total", [{"total_dims": 4}, {"total_bits": 16}, {"total_dims": 50}], ids=str)
def test_a_total_is_kept_and_none_goes_to_a_node_that_adds_nothing(total):
    designed, report = scored(with_extras(0), with_extras(2), **total)
    dims = designed.report["dims"]
    assert dims["noise"] == min(dims["a"], dims["copy"]) == 0
    assert sum(dims.values()) <= total.get("total_dims", 16)
    assert report["bits_per_decision"] <= total.get("total_bits", 400)
    assert report["accuracy"] > scored(views_of(), views_of(seed=2), dims=1, bits=5)[1]["accuracy"]


def test_an_absent_node_is_refused_unless_asked_for_and_then_has_its_own_stated_accuracy():
    designed, whole = scored(views_of(), views_of(seed=2))
    views, labels = views_of(seed=2)
    del views["b"]
    with pytest.raises(InputError, match="node 'b'"):
        designed.predict(views)
    report = designed.predict(views, labels, without=["b"]).report
    assert (report["absent"], report["dims"]["b"]) == (["b"], 0)
    assert report["accuracy"] == pytest.approx(report["stated_accuracy"], abs=0.02)
    assert report["stated_accuracy"] < whole["stated_accuracy"] - 0.02


def test_xor_across_nodes_is_not_seen_and_is_not_claimed():
    bits = np.random.default_rng(0).integers(0, 2, (2, 4000))
    data = {"a": bits[0], "b": bits[1]}, bits[0] ^ bits[1]
    _, report = scored(data, data, learner="auto")
    assert report["stated_accuracy"] < 0.8
    assert report["accuracy"] == pytest.approx(0.5, abs=0.03)
    assert (
        scored(({"both": bits.T}, data[1]), ({"both": bits.T}, data[1]), learner="auto")[1]["accuracy"] == 1
    )


def test_a_mixing_that_is_fitted_to_the_labels_does_not_flatter_the_stated_accuracy():
    """Each subject has its own offset for each class, which a mixing fitted to all subjects would learn."""
    generator, classes = np.random.default_rng(0), 12
    labels, groups = np.tile(np.arange(classes), 200), np.repeat(np.arange(20), 120)
    views = {
        name: (generator.normal(size=(classes, 8)) * 0.7 + generator.normal(size=(20, classes, 8)))[
            groups, labels
        ]
        + 0.1 * generator.normal(size=(len(labels), 8))
        for name in "abcd"
    }
    nodes, settings = MemoryNodes(views), Settings(learner="linear", dims=2)
    nodes.tables = tables_of(views)
    roster = Roster.from_arrays(label=labels, group=groups, split=np.where(groups < 4, "train", "test"))
    design = design_from_data(nodes, roster, dict.fromkeys(views, Budget(dims=2, learner="linear")), settings)
    found = predict(nodes, design, roster, settings).report
    assert found["stated_accuracy"] < found["accuracy"] + 0.1
