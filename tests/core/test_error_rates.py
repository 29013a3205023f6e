import itertools
import math

import numpy as np
import pytest
from scipy import stats

import zerorate
from known_answers import BINARY, binary_model, classes_model, table_model
from zerorate.models import multinomial
from zerorate.testing import rates


def observed(model, trials, seed=0, **settings):
    """The errors of decisions made through the nodes, and the designed test."""
    test, generator = zerorate.design_test(model, **settings), np.random.default_rng(seed)
    errors = []
    for truth, name in enumerate(model.hypotheses):
        decided = test.decide(model.draw(truth, trials * test.report["rows"], generator)).predictions
        errors.append((decided["prediction"] != name).mean())
    return errors, test


def assert_agree(errors, stated, trials):
    for error, expected in zip(errors, stated, strict=True):
        assert abs(error - expected) <= 4 * math.sqrt(expected * (1 - expected) / trials) + 0.03 * expected


@pytest.mark.parametrize(("name", "rows"), [("shared_noise", 20), ("shared_noise", 200), ("three_nodes", 10)])
def test_exact_errors_match_the_known_answers(name, rows):
    found = zerorate.limits(binary_model(name), rows=rows)
    assert found["errors"] == pytest.approx(BINARY[name]["exact_errors"][rows], rel=1e-9)
    assert found["stated_by"] == "exact calculation"


def test_a_tie_goes_to_the_null():
    errors = zerorate.limits(binary_model("mirror"), rows=20)["errors"]
    assert errors == pytest.approx([stats.binom.sf(10, 20, 3 / 8), stats.binom.cdf(10, 20, 5 / 8)])


def test_the_types_of_a_batch_match_a_listing_of_every_sequence():
    values, weights = np.array([[0.0], [1.0], [10.0], [100.0]]), np.array([0.1, 0.2, 0.3, 0.4])
    brute = {}
    for sequence in map(list, itertools.product(range(4), repeat=5)):
        total = values[sequence].sum()
        brute[total] = brute.get(total, 0) + weights[sequence].prod()
    means, logs = multinomial.all_means(values, weights, 5, 100)
    assert dict(zip(np.rint(5 * means[:, 0]), np.exp(logs), strict=True)) == pytest.approx(brute)
    above = sum(chance for total, chance in brute.items() if total > 211.5)
    assert multinomial.tail(values[:, 0], weights, 211.5 / 5, 5) == pytest.approx(above)


def test_importance_sampling_reaches_1e_30(monkeypatch):
    model = table_model([[45, 5], [5, 45]], [[20, 30], [1, 49]])
    exact = zerorate.limits(model, rows=800)
    monkeypatch.setattr(multinomial, "_MOST_TYPES_IN_A_TAIL", 0)
    monkeypatch.setattr(rates, "_MOST_VALUES_LISTED", 0)
    drawn = zerorate.limits(model, rows=800)
    assert (exact["stated_by"], drawn["stated_by"]) == ("exact calculation", "importance sampling")
    assert max(exact["errors"]) < 1e-30
    assert drawn["errors"] == pytest.approx(exact["errors"], rel=0.06, abs=0)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_sampling_finds_the_errors_that_coarse_bits_open(bits, monkeypatch):
    model = table_model([[45, 5], [5, 45]], [[20, 30], [1, 49]])
    exact = zerorate.limits(model, rows=150, bits=bits)
    monkeypatch.setattr(rates, "_MOST_VALUES_LISTED", 0)
    drawn = zerorate.limits(model, rows=150, bits=bits)
    assert (exact["stated_by"], drawn["stated_by"]) == ("exact calculation", "importance sampling")
    assert drawn["errors"] == pytest.approx(exact["errors"], rel=0.15, abs=0)


def test_eight_bits_cost_little_even_at_1e_30():
    whole, rounded = (
        zerorate.limits(binary_model("shared_noise"), rows=3800, bits=bits) for bits in (None, 8)
    )
    assert max(rounded["errors"]) < 3 * max(whole["errors"]) < 1e-29


def test_binned_draws_of_a_wide_table_agree_with_the_saddlepoint():
    generator = np.random.default_rng(0)
    base = generator.uniform(0.5, 1, (30, 30))
    model = table_model(
        base, base * np.exp(0.2 * generator.normal(size=(30, 1)) + 0.2 * generator.normal(size=30))
    )
    design, rows = zerorate.solve_binary(*model.laws), 5000
    scales = np.array([design.s, 1 - design.s]) * design.deviations * math.sqrt(rows)
    expected = np.exp(-rows * design.exponent + scales**2 / 2) * stats.norm.sf(scales)
    assert zerorate.limits(model, rows=rows)["errors"] == pytest.approx(expected, rel=0.06, abs=0)


def test_rows_needed_meets_the_target_and_one_fewer_does_not():
    model = binary_model("shared_noise")
    found = zerorate.limits(model, error=1e-3)
    assert found["rows_needed"] == 275
    assert max(found["errors"]) <= 1e-3 < max(zerorate.limits(model, rows=274)["errors"])


@pytest.mark.parametrize(
    "settings",
    [{}, {"bits": 1}, {"bits": 3}, {"false_alarm": 0.02}, {"false_alarm": 0.02, "bits": 4}],
    ids=str,
)
@pytest.mark.parametrize("name", ["shared_noise", "three_nodes"])
def test_observed_errors_agree_with_the_computed_ones(name, settings):
    errors, test = observed(binary_model(name), 8000, rows=40, **settings)
    assert_agree(errors, test.report["stated_errors"], 8000)


@pytest.mark.parametrize("settings", [{"dims": 1}, {"bits": 3}, {"false_alarm": 0.05}], ids=str)
def test_observed_errors_agree_among_four_hypotheses(settings):
    errors, test = observed(classes_model(), 4000, rows=120, **settings)
    assert_agree(errors, test.report["stated_errors"], 4000)


def test_observed_errors_agree_when_whole_types_are_sent():
    errors, test = observed(binary_model("shared_noise"), 3000, rows=8, rule="types")
    assert_agree(errors, test.report["stated_errors"], 3000)


def test_priors_lower_the_average_error():
    priors = np.array([0.95, 0.05])
    plain, weighted = (
        zerorate.limits(binary_model("shared_noise", p), rows=100)["errors"] for p in (None, priors)
    )
    assert priors @ weighted < 0.6 * (priors @ plain)


@pytest.mark.parametrize(("name", "rows"), [("shared_noise", 200), ("three_nodes", 200), ("mirror", 31)])
def test_a_false_alarm_rate_is_kept_and_used(name, rows):
    assert 2e-5 < zerorate.limits(binary_model(name), rows=rows, false_alarm=1e-4)["errors"][0] <= 1e-4


def test_misses_at_a_fixed_false_alarm_rate_approach_the_best_exponent():
    model, best = binary_model("three_nodes"), BINARY["three_nodes"]["miss_exponent_at_fixed_false_alarm"]
    miss = zerorate.limits(model, rows=4000, false_alarm=0.3)["errors"][1]
    assert 0.96 * best < -math.log(miss) / 4000 < best


def test_pairwise_exponents_are_those_of_each_pair_alone():
    model = classes_model()
    full, tight = zerorate.limits(model), zerorate.limits(model, dims=1)
    for i, j in itertools.combinations(range(4), 2):
        alone = zerorate.solve_binary(model.laws[i], model.laws[j]).exponent
        assert tight["pairwise_exponents"][i][j] < full["pairwise_exponents"][i][j] == pytest.approx(alone)
    assert full["weighted_exponent"] == pytest.approx(full["h_score"] / 2, rel=0.05)
