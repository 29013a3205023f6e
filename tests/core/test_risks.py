import numpy as np
import pytest
from scipy.optimize import minimize

import zerorate
from families import example, linear_gaussian, own_family
from known_answers import BEST_RISKS_FOUND, RISKS
from zerorate import InputError, LinearGaussian, LogLinear
from zerorate.estimation.features import FeatureSet
from zerorate.estimation.risk import risk_of


def independent_pair(**roles):
    """J = diag(100, 1) at the center, and diag(4, 3) at the node."""
    matrix = np.vstack([np.diag([10, 1]), np.diag(np.sqrt([4, 3]))])
    return LinearGaussian.of(matrix, np.eye(4), ["y", "x"], [2, 2], center="y", **roles)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_risks_match_the_known_answers(dims):
    found = zerorate.limits(*example("log-linear"), dims=dims)
    assert found["risk"] == pytest.approx(BEST_RISKS_FOUND[dims], abs=1e-6)
    assert {key: found[f"{key}_risk"] for key in RISKS} == pytest.approx(RISKS, rel=1e-8)


def test_sending_types_has_the_risk_of_types():
    found = zerorate.limits(*example("log-linear"), features="types")
    assert (found["risk"], found["dims"]) == (pytest.approx(RISKS["types"]), {"left": 4, "right": 3})


def test_the_singular_vector_rule_is_not_optimal():
    optimal, slides = (
        zerorate.limits(independent_pair(), [0, 0], dims=1, features=rule)
        for rule in ("optimal", "singular-vectors")
    )
    assert (optimal["risk"], slides["risk"]) == pytest.approx((0.26, 1 + 1 / 104))
    assert not slides["notes"]
    dependent = zerorate.limits(*example("log-linear"), dims=1, features="singular-vectors")
    assert "stated for independent nodes" in dependent["notes"][0]


def test_weights_move_the_feature_to_the_parameter_that_matters():
    found = zerorate.limits(independent_pair(weights=[1e4, 1]), [0, 0], dims=1)
    assert found["risk"] == pytest.approx(1e4 / 104 + 1)


@pytest.mark.parametrize("seed", range(3))
def test_block_ascent_matches_a_general_optimiser_with_no_center(seed):
    generator = np.random.default_rng(seed)
    matrix, root, weights = generator.normal(size=(9, 3)), generator.normal(size=(9, 12)), np.array([1, 2, 5])
    family = LinearGaussian.of(matrix, root @ root.T, list("abc"), [3, 3, 3], weights=weights)

    def log_risk(flat):
        mixing = flat[:, None] * np.repeat(np.eye(3), 3, axis=0)
        slope = mixing.T @ matrix
        return np.log(
            weights
            @ np.diag(np.linalg.inv(slope.T @ np.linalg.solve(mixing.T @ root @ root.T @ mixing, slope)))
        )

    best = np.exp(min(minimize(log_risk, generator.normal(size=9)).fun for _ in range(20)))
    assert zerorate.limits(family, np.zeros(3), dims=1)["risk"] == pytest.approx(best, rel=1e-4)


def test_linear_gaussian_reaches_the_pooled_bound_with_a_node_of_pure_noise():
    family, theta = linear_gaussian()
    found = zerorate.limits(family, theta)
    bound = np.trace(np.linalg.inv(family.matrix.T @ np.linalg.solve(family.covariance, family.matrix)))
    assert set(found["dims"].values()) == {2}
    assert [found["risk"], found["pooled_risk"]] == pytest.approx([bound] * 2)
    without = np.trace(
        np.linalg.inv(family.matrix[:8].T @ np.linalg.solve(family.covariance[:8, :8], family.matrix[:8]))
    )
    assert without > 1.1 * bound


@pytest.mark.parametrize("angle", [0, 0.4, 1.2])
def test_one_mismatched_feature_has_the_slides_risk(angle):
    family = LinearGaussian.of([[3], [0]], np.eye(2), ["a"], [2])
    mixing = np.array([[0], [np.cos(angle)], [np.sin(angle)]])
    local = FeatureSet(family.bases(np.zeros(1)), {"a": mixing}).local(family, np.zeros(1))
    assert risk_of(local, np.ones(1)) == pytest.approx(1 / (9 * np.cos(angle) ** 2))


@pytest.mark.parametrize("name", ["log-linear", "localisation"])
def test_the_covariance_with_the_score_is_the_slope_of_the_mean(name):
    family, theta = example(name)
    bases = family.bases(theta)
    slopes = [
        (family.local(theta + step, bases).columns.mean - family.local(theta - step, bases).columns.mean)
        / 2e-6
        for step in 1e-6 * np.eye(len(theta))
    ]
    np.testing.assert_allclose(family.local(theta, bases).columns.cross, np.transpose(slopes), atol=1e-6)


def test_autograd_gives_the_scores():
    family, theta = own_family()
    rows = family.draw(theta, 50, np.random.default_rng(0))
    standard = (rows["a"] - rows["b"] - 2)[:, 0] / 1.5
    np.testing.assert_allclose(family.scores(theta, rows), np.column_stack([standard, standard**2 - 1]) / 1.5)


@pytest.mark.parametrize("features", ["optimal", "network"])
def test_continuous_features_reach_a_known_bound_within_their_monte_carlo_error(features):
    def sample(theta, count, generator):
        shared = generator.normal(size=count)
        return {
            "a": theta[0] + shared + 0.5 * generator.normal(size=count),
            "b": shared,
            "c": generator.gamma(3, theta[1], count),
        }

    def log_density(theta, rows):
        return -2 * (rows["a"] - rows["b"] - theta[0]) ** 2 - rows["c"] / theta[1] - 3 * theta[1].log()

    found = zerorate.limits(
        zerorate.Density.of(log_density, sample, list("abc"), [0, 1]), [0, 1], dims=1, features=features
    )
    assert 0 < found["risk_standard_error"] < 0.01
    assert found["risk"] == pytest.approx(0.25 + 1 / 3, rel=0.03)


def test_networks_find_an_interaction_within_a_node_that_splines_miss():
    def sample(theta, count, generator):
        switch = generator.uniform(-3, 3, count)
        return {"a": np.column_stack([switch, theta[0] * np.cos(2 * switch) + generator.normal(size=count)])}

    def log_density(theta, rows):
        return -((rows["a"][:, 1] - theta[0] * (2 * rows["a"][:, 0]).cos()) ** 2) / 2

    family = zerorate.Density.of(log_density, sample, ["a"], [1.0], draws=100_000)
    splines, network = (zerorate.limits(family, [1.0], features=rule) for rule in ("optimal", "network"))
    assert network["risk"] < 1.1 * network["pooled_risk"] < splines["risk"] / 1.5


def test_a_parameter_that_the_marginals_cannot_show_is_named():
    signs = np.array([1, -1])
    statistics = [np.outer(signs, [1, 1]), np.outer(signs, signs)]
    family = LogLinear.of(statistics, ["a", "b"], parameters=["level", "coupling"])
    with pytest.raises(InputError, match="The parameter 'coupling' cannot be seen"):
        zerorate.limits(family, [0, 0.5])


def test_a_correlation_of_continuous_rows_is_named():
    def sample(theta, count, generator):
        a, other = generator.normal(size=(2, count))
        return {"a": a + theta[0], "b": theta[1] * a + np.sqrt(1 - theta[1] ** 2) * other}

    def log_density(theta, rows):
        a, b = rows["a"] - theta[0], rows["b"]
        return -(a**2) / 2 - (b - theta[1] * a) ** 2 / (2 - 2 * theta[1] ** 2)

    family = zerorate.Density.of(
        log_density, sample, ["a", "b"], [0, 0.2], parameters=["level", "rho"], draws=100_000
    )
    with pytest.raises(InputError, match="The parameter 'rho' cannot be seen"):
        zerorate.design_estimator(family, family.draw(np.array([0, 0.5]), 500, np.random.default_rng(0)))


def test_a_combination_that_cannot_be_seen_is_named():
    family = LinearGaussian.of(
        [[1, 2, 0], [2, 4, 0], [0, 0, 1]], np.eye(3), list("abc"), parameters=list("uvw")
    )
    with pytest.raises(InputError, match=r"A change of 'u' by 1, 'v' by -0\.5 together cannot be seen"):
        zerorate.limits(family, [0, 0, 0])
    with pytest.raises(InputError, match="from what is sent; raise --dims"):
        zerorate.limits(LinearGaussian.of(np.eye(2), np.eye(2), ["a"], [2]), [0, 0], dims=1)


def test_a_sampler_that_disagrees_with_its_density_is_refused():
    family = zerorate.Density.of(
        lambda theta, rows: -((rows["a"] - theta[0]) ** 2) / 2,
        lambda theta, count, generator: {"a": generator.normal(theta[0], 2, count)},
        ["a"],
        [0],
    )
    with pytest.raises(InputError, match="disagree on how 'theta_0'"):
        zerorate.limits(family, [0])
