import numpy as np
import pytest
from scipy import stats

import zerorate
from known_answers import table_model
from zerorate import GaussianModel, InputError, SamplerModel

SHARED = np.array([[1, 0.2, 0.8], [0.2, 2, 0.1], [0.8, 0.1, 1]])
SHIFT = np.array([0.3, -0.1, 0])


def shifted(offset=0.0, unit=1.0):
    means = {"quiet": np.zeros(3) + offset, "alarm": unit * SHIFT + offset}
    return GaussianModel.of(means, unit**2 * SHARED, ["a", "b"], variables=[2, 1])


def stretched():
    covariances = {"quiet": SHARED, "alarm": SHARED + np.diag([0.4, 0, 0.1])}
    return GaussianModel.of({"quiet": np.zeros(3), "alarm": SHIFT / 2}, covariances, ["a", "b"], [2, 1])


def sampled(model, **options):
    def draw(name, count, generator):
        return model.draw(model.hypotheses.index(name), count, generator)

    return SamplerModel.of(draw, model.hypotheses, model.nodes, **options)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e6, 1), (0, 1e-8)])
def test_a_gaussian_shift_has_the_closed_form_exponent_and_errors(offset, unit):
    exponent = SHIFT @ np.linalg.solve(SHARED, SHIFT) / 8
    found = zerorate.limits(shifted(offset, unit), rows=1500)
    assert [found["exponent"], found["pooled_exponent"]] == pytest.approx([exponent] * 2, rel=1e-7)
    assert found["errors"] == pytest.approx(
        [stats.norm.sf(np.sqrt(2 * 1500 * exponent))] * 2, rel=1e-4, abs=0
    )


def test_a_change_of_variance_has_chi_square_errors():
    model = GaussianModel.of({"low": [0], "high": [0]}, {"low": [[1]], "high": [[2]]}, ["a"])
    found, threshold = zerorate.limits(model, rows=400), 400 * 2 * np.log(2)
    assert found["exponent"] == pytest.approx(found["pooled_exponent"], rel=1e-8)
    expected = [stats.chi2.sf(threshold, 400), stats.chi2.cdf(threshold / 2, 400)]
    assert found["errors"] == pytest.approx(expected, rel=0.05, abs=0)


def test_quadratic_features_match_a_fine_table_of_the_same_gaussians():
    laws = {"a": ([0, 0], [[1, 0.7], [0.7, 1]]), "b": ([0.2, 0], [[1.4, 0.7], [0.7, 1]])}
    model = GaussianModel.of(
        {k: v[0] for k, v in laws.items()}, {k: v[1] for k, v in laws.items()}, ["x", "y"]
    )
    grid = np.stack(np.meshgrid(*[np.linspace(-8, 8, 65)] * 2, indexing="ij"), axis=-1)
    table = table_model(*(stats.multivariate_normal(*law).pdf(grid) for law in laws.values()))
    found, expected = zerorate.limits(model), zerorate.limits(table)
    for key in ("exponent", "pooled_exponent", "miss_exponent"):
        assert found[key] == pytest.approx(expected[key], rel=1e-5)


def test_a_change_of_correlation_alone_cannot_be_seen():
    covariances = {"a": np.eye(2), "b": [[1, 0.5], [0.5, 1]]}
    found = zerorate.limits(GaussianModel.of({"a": [0, 0], "b": [0, 0]}, covariances, ["x", "y"]))
    assert (found["case"], found["exponent"]) == ("equal_marginals", 0)
    assert found["pooled_exponent"] > 0.03


@pytest.mark.parametrize("rows", [2, 30])
@pytest.mark.parametrize(
    "model", [stretched(), sampled(stretched(), draws=40_000)], ids=["gaussian", "sampler"]
)
def test_errors_through_the_nodes_agree_with_the_stated_ones(model, rows):
    test = zerorate.design_test(model, rows=rows)
    for truth, (low, high) in enumerate(test.report["stated_error_intervals"]):
        decided = test.decide(model.draw(truth, 10_000 * rows, np.random.default_rng(truth))).predictions
        error = (decided["prediction"] != model.hypotheses[truth]).mean()
        assert low - 4 * np.sqrt(high / 10_000) < error < high + 4 * np.sqrt(high / 10_000)


@pytest.mark.parametrize("model", [shifted(), stretched()], ids=["shift", "covariance"])
def test_a_sampler_comes_near_the_exact_exponent(model):
    exact = zerorate.limits(model)["exponent"]
    assert zerorate.limits(sampled(model, draws=60_000))["exponent"] == pytest.approx(exact, rel=0.07)


def test_a_sampler_finds_no_signal_in_noise():
    model = SamplerModel.of(
        lambda _, n, generator: {"a": generator.normal(size=(n, 4))}, ["x", "y"], ["a"], draws=5000
    )
    assert zerorate.limits(model)["exponent"] < 2 / 5000


def test_draws_that_never_overlap_do_not_promise_an_error_of_zero():
    def draw(name, count, generator):
        return {"a": generator.random(count) + 5 * (name == "y")}

    found = zerorate.limits(SamplerModel.of(draw, ["x", "y"], ["a"], draws=2000), rows=1)
    assert np.isfinite(found["exponent"])
    assert all(high > 1 / 2000 for _, high in found["error_intervals"])


@pytest.mark.parametrize(
    ("draw", "said"),
    [
        (lambda *_: 1 / 0, "failed for 'x' with ZeroDivisionError"),
        (lambda *_: {}, "an array for each of 'a'"),
        (lambda *_: {"a": [1, 2]}, r"shape \(2,\)"),
        (lambda _, count, __: {"a": np.full(count, np.nan)}, "not finite"),
    ],
)
def test_a_faulty_sampler_is_named(draw, said):
    with pytest.raises(InputError, match=said):
        zerorate.limits(SamplerModel.of(draw, ["x", "y"], ["a"]))


@pytest.mark.parametrize(
    "covariance", [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], [[1, 1], [1, 1]], [[-1, 0], [0, 1]]]
)
def test_a_matrix_that_is_no_covariance_is_refused(covariance):
    with pytest.raises(InputError, match="symmetric and positive definite"):
        GaussianModel.of({"a": [0, 0], "b": [1, 0]}, covariance, ["x", "y"])


def test_maximal_correlations_of_a_gaussian_pair_are_the_powers_of_its_correlation():
    law, powers = stats.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]]), 0.8 ** np.arange(1, 5)
    grid = np.linspace(-7, 7, 71)
    exact = zerorate.maximal_correlations(law.pdf(np.stack(np.meshgrid(grid, grid), axis=-1)), count=4)
    np.testing.assert_allclose(exact.values, powers, atol=1e-6)
    np.testing.assert_allclose(np.abs(exact.f[25:46, 0]), np.abs(grid[25:46]), atol=1e-5)
    drawn = zerorate.maximal_correlations(*law.rvs(200_000, random_state=0).T, count=4)
    np.testing.assert_allclose(drawn.values, powers, atol=0.04)
    np.testing.assert_allclose(np.mean(drawn.f * drawn.g, axis=0), drawn.values)


def test_maximal_correlations_are_singular_values_of_the_dependence_matrix():
    joint = np.random.default_rng(0).dirichlet(np.ones(20)).reshape(4, 5)
    product = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    expected = np.linalg.svd((joint - product) / np.sqrt(product), compute_uv=False)[:3]
    np.testing.assert_allclose(zerorate.maximal_correlations(joint).values, expected)
