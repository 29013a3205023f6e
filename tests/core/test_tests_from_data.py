import numpy as np
import pytest

import zerorate
from zerorate import InputError
from zerorate.testing.intervals import Clusters, binomial_interval, rate_and_interval


def recordings(runs, length=160, drift=0.5, shift=0.6, seed=0):
    """Runs of one label. Each has an offset of its own, which averaging does not remove."""
    generator = np.random.default_rng(seed)
    run = np.repeat(np.arange(runs), length)
    alarm = run % 2
    views = {
        name: shift * alarm + drift * generator.normal(size=runs)[run] + generator.normal(size=len(run))
        for name in ("a", "b")
    }
    return views, np.where(alarm, "alarm", "quiet"), run


def design(runs=40, settings=None, **shape):
    views, labels, run = recordings(runs, **shape)
    return zerorate.design_test(views, labels, run=run, learner="linear", **settings or {})


def test_stated_errors_hold_on_new_recordings_where_the_independent_bound_fails():
    covered, beyond_bound = 0, 0
    for seed in range(10):
        test = design(seed=seed, settings={"rows": 80})
        views, labels, run = recordings(600, seed=100 + seed)
        error = test.decide(views, labels, run=run).report["mean_error"]
        low, high = test.report["stated_mean_error_interval"]
        assert high - low < 0.35
        covered += low <= error <= high
        beyond_bound += error > np.exp(-80 * test.report["exponent"])
    assert covered >= 9
    assert beyond_bound >= 8


def test_batches_follow_run_and_time_and_never_the_labels():
    test = design(settings={"rows": 4})
    views = {name: np.arange(11.0) for name in ("a", "b")}
    order = {"run": ["y"] * 5 + ["x"] * 6, "time": [4, 3, 2, 1, 0, 0, 1, 2, 3, 4, 5]}
    blind = test.decide(views, **order).predictions
    assert blind.select("first_id", "last_id", "count", "short").rows() == [
        ("6", "9", 4, False),
        ("10", "11", 2, True),
        ("5", "2", 4, False),
        ("1", "1", 1, True),
    ]
    scored = test.decide(views, ["quiet"] * 7 + ["alarm"] * 4, **order)
    assert scored.predictions.select(blind.columns).equals(blind)
    assert scored.predictions["mixed"].to_list() == [True, False, False, False]
    assert (scored.report["short"], scored.report["mixed"], sum(scored.report["scored"])) == (2, 1, 1)


def test_no_figure_is_stated_when_each_class_is_one_recording():
    """The runs differ by chance alone, and blocks of time within them would promise no errors."""
    report = design(runs=2, length=2000, drift=3, shift=0).report
    assert report["held_out"]["mean_error"] < 0.05
    assert report["stated_errors"] == report["stated_error_intervals"] == [None, None]
    assert report["stated_mean_error"] is None
    assert "fewer than 3 separate runs" in report["notes"][0]


def test_no_figure_is_stated_for_batches_longer_than_any_recording():
    report = design(settings={"rows": 500}).report
    assert report["stated_errors"] == [None, None]
    assert "fewer than 5 held-out decisions" in report["notes"][0]


def test_rows_with_no_order_get_a_binomial_interval():
    views, labels, _ = recordings(40, drift=0, shift=3)
    report = zerorate.design_test(views, labels, learner="linear").report
    assert report["stated_errors"] == [0, 0]
    assert report["stated_error_intervals"][0] == pytest.approx([0, 1 - 0.025 ** (1 / 200)])


def test_a_target_error_picks_a_batch_size_that_the_data_supports_or_is_refused():
    views, labels, _ = recordings(40, drift=0)
    report = zerorate.design_test(views, labels, learner="linear", error=0.1).report
    assert report["rows_needed"] in (16, 32)
    assert all(high <= 0.1 for _, high in report["stated_error_intervals"])
    with pytest.raises(InputError, match="cannot show an error of 1e-06"):
        zerorate.design_test(views, labels, learner="linear", error=1e-6)


def test_a_false_alarm_threshold_holds_on_new_recordings():
    test = design(runs=200, drift=0.3, settings={"null": "quiet", "false_alarm": 0.03})
    views, labels, run = recordings(1000, drift=0.3, seed=1)
    assert test.report["hypotheses"] == ["quiet", "alarm"]
    assert 0.01 < test.decide(views, labels, run=run).report["errors"][0] < 0.06


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"rule": "cusum"}, "name that label"),
        ({"false_alarm": 0.05}, "name that label"),
        ({"null": "quite"}, "did you mean 'quiet'"),
        ({"null": "quiet", "false_alarm": 1e-4}, "needs 20,000 held-out batches"),
        ({"rule": "types"}, "needs a model that is a table"),
        ({"rws": 3}, "did you mean 'rows'"),
    ],
)
def test_what_the_data_cannot_do_is_refused(settings, said):
    with pytest.raises(InputError, match=said):
        design(settings=settings)


def test_the_sequential_rule_allows_for_correlated_rows():
    def correlated(seed):
        views, labels, run = recordings(40, length=1000, drift=0, shift=0, seed=seed)
        smooth = {name: np.convolve(noise, np.ones(9) / 3, "same") for name, noise in views.items()}
        return {name: values + 0.6 * (labels == "alarm") for name, values in smooth.items()}, labels, run

    views, labels, run = correlated(0)
    test = zerorate.design_test(views, labels, run=run, learner="linear", rule="sequential", error=0.02)
    views, labels, run = correlated(1)
    report = test.decide(views, labels, run=run).report
    assert min(report["scored"]) > 50
    assert report["mean_error"] < 0.03


def test_cusum_from_data_is_quiet_until_the_change():
    test = design(length=500, drift=0.05, settings={"rule": "cusum", "null": "quiet"})
    views, labels, _ = recordings(2, length=400, drift=0, seed=5)
    inference = test.decide(views, labels, time=np.arange(800))
    assert (inference.report["false_alarms"], inference.report["changes_detected"]) == (0, 1)
    assert 400 < int(inference.predictions["last_id"][0]) == 400 + inference.report["mean_delay"] < 470


def test_the_binomial_interval_is_clopper_and_pearson():
    from scipy.stats import binomtest

    assert binomial_interval(3 / 50, 50) == pytest.approx(list(binomtest(3, 50).proportion_ci()))


@pytest.mark.parametrize("units", [4, 10, 40])
@pytest.mark.parametrize("shape", [(0.05, 0.45), (1, 9), (20, 180)], ids=["all or none", "spread", "alike"])
def test_intervals_cover_the_rate_of_correlated_errors(units, shape):
    generator, which = np.random.default_rng(0), np.repeat(np.arange(units), 30)
    covered = 0
    for _ in range(300):
        wrong = generator.random(len(which)) < generator.beta(*shape, units)[which]
        _, (low, high) = rate_and_interval(wrong * 1.0, which * 0, Clusters(which, which))
        covered += low <= 0.1 <= high
    assert covered >= 0.94 * 300
