import numpy as np
import pytest

import zerorate
from known_answers import BINARY, binary_model, classes_model, table_model


def decided(test, model, truth, rows, seed=0):
    return test.decide(model.draw(truth, rows, np.random.default_rng([seed, truth]))).predictions


@pytest.mark.parametrize("name", BINARY)
def test_evidence_scales_match_the_known_answers(name):
    scales = zerorate.limits(binary_model(name), rule="sequential")["evidence_scales"]
    assert [scales[1][0], scales[0][1]] == pytest.approx(
        [BINARY[name][f"sequential_{c}"] for c in "ab"], abs=1e-6
    )


def test_the_sequential_rule_saves_rows_and_keeps_its_errors():
    model = binary_model("shared_noise")
    test = zerorate.design_test(model, rule="sequential", error=1e-3)
    runs = [decided(test, model, truth, 3_000_000)[:-1] for truth in (0, 1)]
    assert np.mean([run["count"].mean() for run in runs]) < 275 / 2.5
    for run, name in zip(runs, model.hypotheses, strict=True):
        assert 3e-4 < (run["prediction"] != name).mean() <= 1e-3 + 2 * np.sqrt(1e-3 / run.height)


@pytest.mark.parametrize("settings", [{"rows": 10}, {"rows": 10, "bits": 2}, {"bits": 1}], ids=str)
@pytest.mark.parametrize("model", [binary_model("three_nodes"), classes_model()], ids=["two", "four"])
def test_sequential_errors_stay_under_the_target_with_blocks_and_bits(model, settings):
    test = zerorate.design_test(model, rule="sequential", error=0.05, **settings)
    for truth, name in enumerate(model.hypotheses):
        run = decided(test, model, truth, 200_000)[:-1]
        assert (run["prediction"] != name).mean() <= 0.05 + 3 * np.sqrt(0.05 / run.height)


@pytest.mark.parametrize("rule", ["sequential", "cusum"])
def test_stops_match_a_row_by_row_loop(rule):
    model = binary_model("shared_noise")
    test = zerorate.design_test(model, rule=rule, error=0.01)
    rows = model.draw(0, 30_000, np.random.default_rng(3))
    known, stops, total = BINARY["shared_noise"], [], 0.0
    for index, h in enumerate(np.array(known["h"])[rows["n0"], rows["n1"]], start=1):
        total = total + h if rule == "sequential" else max(0.0, total + h)
        if max(known["sequential_a"] * total, -known["sequential_b"] * total) >= np.log(100):
            stops.append((str(index), "h1" if total > 0 else "h0"))
            total = 0.0
    assert len(stops) > 5
    assert test.decide(rows).predictions.select("last_id", "prediction").rows()[: len(stops)] == stops


def test_several_cusums_share_one_false_alarm_rate_and_find_the_change():
    model = classes_model()
    test = zerorate.design_test(model, rule="cusum", false_alarm=0.01, rows=20)
    alarms = (decided(test, model, 0, 600_000)["prediction"] != "h0").sum()
    assert 0 < alarms <= 0.01 * 600_000 / 20
    changed = decided(test, model, 2, 50_000)[:-1]
    assert (changed["prediction"] == "h2").mean() > 0.8
    assert changed["count"].mean() < 150


def test_a_test_that_runs_out_of_rows_predicts_nothing():
    model = binary_model("shared_noise")
    inference = zerorate.design_test(model, rule="sequential", error=1e-9).decide(
        model.draw(0, 5, np.random.default_rng(0))
    )
    assert inference.predictions.select("prediction", "count", "short").rows() == [(None, 5, True)]


def test_a_rule_that_would_never_stop_is_refused():
    with pytest.raises(zerorate.InputError, match="would never stop"):
        zerorate.design_test(table_model([[4, 1], [1, 4]], [[1, 4], [4, 1]]), rule="sequential")


def test_disjoint_hypotheses_stop_at_the_first_row():
    model = table_model([1, 0], [0, 1])
    run = decided(zerorate.design_test(model, rule="sequential", error=1e-9), model, 1, 4)
    assert run.select("prediction", "count").rows() == [("h1", 1)] * 4
