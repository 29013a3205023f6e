import numpy as np
import polars as pl
import pytest
import torch
from scipy.optimize import minimize
from scipy.signal import lfilter

import zerorate
from families import FAMILIES, example, linear_gaussian, own_family
from zerorate import InputError, LinearGaussian, Localisation, LogLinear
from zerorate_simulations.examples import locate


def estimated(family, views, structure=None, **settings):
    return zerorate.design_estimator(family, views, **settings).estimate(views, **structure or {}).report


def trials(family, theta, rows, count, **settings):
    """n·MSE, coverage and the table of estimates, with features designed on a batch of their own."""
    generator = np.random.default_rng(1)
    estimator = zerorate.design_estimator(family, family.draw(theta, rows, generator), **settings)
    table = estimator.estimate(family.draw(theta, rows * count, generator), rows=rows, blocks=1).predictions
    truth = np.tile(theta, count)
    covered = (table["low"].to_numpy() <= truth) & (truth <= table["high"].to_numpy())
    return rows * np.sum((table["prediction"].to_numpy() - truth) ** 2) / count, covered.mean(), table


@pytest.mark.parametrize("name", FAMILIES)
def test_the_observed_risk_is_the_stated_one_and_intervals_cover(name):
    family, theta = FAMILIES[name]()
    risk, coverage, table = trials(family, theta, 2000, 1500)
    assert risk == pytest.approx(zerorate.limits(family, theta)["risk"], rel=0.1)
    assert 0.93 <= coverage <= 0.97
    assert 0.03 <= (table["fit_p_value"] < 0.05).mean() <= 0.08


def test_iterating_beats_the_slides_one_step():
    family, theta = example("log-linear")
    bound = zerorate.limits(family, theta)["risk"]
    iterated, (one_step, coverage, _) = (
        trials(family, theta, 6000, 200, estimator=way) for way in ("iterated", "one-step")
    )
    assert iterated[0] < 1.2 * bound < one_step < zerorate.limits(family, theta)["center_risk"] / 10
    assert coverage >= 0.93


def test_four_bits_are_counted_in_the_standard_errors():
    family, theta = example("localisation")
    (whole, _, _), (rounded, coverage, _) = (
        trials(family, theta, 500, 1500, bits=bits) for bits in (None, 4)
    )
    assert rounded > 1.2 * whole
    assert 0.93 <= coverage <= 0.97


def test_monte_carlo_error_is_counted_when_rows_outnumber_draws():
    covered = []
    for seed in range(12):
        family, theta = own_family(draws=4000, seed=seed)
        report = estimated(family, family.draw(theta, 100_000, np.random.default_rng(seed)), blocks=1)
        covered += [
            low <= truth <= high for truth, (low, high) in zip(theta, report["intervals"], strict=True)
        ]
    assert np.mean(covered) > 0.85


def test_the_estimate_is_generalised_least_squares_with_fifty_nodes_and_twenty_parameters():
    family, theta = linear_gaussian(nodes=50, variables=3, parameters=20)
    views = family.draw(theta, 500, np.random.default_rng(0))
    weighted = np.linalg.solve(family.covariance, family.matrix).T
    pooled = np.linalg.solve(
        weighted @ family.matrix, weighted @ np.hstack(list(views.values())).mean(axis=0)
    )
    np.testing.assert_allclose(estimated(family, views)["theta"], pooled, atol=1e-7)
    tight = estimated(family, views, dims=1)
    assert (np.abs(tight["theta"] - theta) < 4 * np.array(tight["standard_errors"])).all()


def test_additive_statistics_give_the_pooled_maximum_likelihood_estimate():
    base, first, second = (
        np.random.default_rng(0).uniform(0.1, 1, (3, 4)),
        np.arange(3.0),
        np.array([1.0, 0, 0, 2]),
    )
    statistics = np.array([first[:, None] + 0 * second, first[:, None] + second])
    family = LogLinear.of(statistics, ["a", "b"], base=base)
    views = family.draw(np.array([1.0, -0.7]), 3000, np.random.default_rng(0))

    def loss(theta):
        logs = np.tensordot(theta, statistics, 1) + np.log(base)
        return np.log(np.exp(logs).sum()) - logs[views["a"], views["b"]].mean()

    np.testing.assert_allclose(
        estimated(family, views)["theta"], minimize(loss, [0, 0], tol=1e-9).x, atol=2e-3
    )


@pytest.mark.parametrize("theta", [(9, 9), (-8, 3), (20, 25), (5, -9)])
def test_a_pilot_finds_a_source_anywhere(theta):
    family, _ = example("localisation")
    report = estimated(family, family.draw(np.array(theta), 4000, np.random.default_rng(0)))
    assert (np.abs(np.subtract(report["theta"], theta)) < 4 * np.array(report["standard_errors"])).all()


def test_pilots_walk_from_a_distant_start():
    family, _ = own_family(draws=50_000)
    report = estimated(family, family.draw(np.array([15.0, 4.0]), 2000, np.random.default_rng(0)))
    assert report["theta"] == pytest.approx([15, 4], abs=0.4)


def test_a_mirror_image_is_refused_unless_a_start_settles_it():
    def in_line(**roles):
        return Localisation.of([[0, 0], [5, 0], [10, 0]], list("abc"), **roles)

    views = in_line().draw(np.array([3.0, 4.0]), 2000, np.random.default_rng(0))
    with pytest.raises(InputError, match="The means fit both"):
        estimated(in_line(), views)
    assert estimated(in_line(start=[5, 5]), views)["theta"] == pytest.approx([3, 4], abs=0.3)


def test_a_fit_that_runs_to_infinity_is_an_error():
    family = LogLinear.of([[0, 1]], ["a"])
    with pytest.raises(InputError, match="did not converge"):
        estimated(family, {"a": np.zeros(500, dtype=int)})
    estimator = zerorate.design_estimator(family, {"a": np.arange(500) % 2})
    with pytest.raises(InputError, match="did not converge"):
        estimator.estimate({"a": np.zeros(500, dtype=int)})


def test_a_wrong_model_is_reported():
    family, theta = example("localisation")
    views = family.draw(theta, 2000, np.random.default_rng(0))
    assert estimated(family, views)["notes"] == []
    assert "does not fit" in estimated(family, views | {"roof": views["roof"] + 1})["notes"][0]


@pytest.mark.parametrize("memory", [0, 0.6, 0.95, 0.99])
def test_intervals_and_the_check_of_fit_stay_honest_for_correlated_rows(memory):
    family, generator = LinearGaussian.of([[1], [1]], np.eye(2), ["a", "b"]), np.random.default_rng(0)
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], generator.normal(size=(2, 4000 * 1001)))[:, 4000:]
    views = {"a": noise[0], "b": noise[1]}
    table = zerorate.design_estimator(family, views).estimate(views, rows=4000).predictions
    true_error = np.sqrt((1 + memory) / (1 - memory) / 8000)
    assert ((table["low"] < 0) & (table["high"] > 0)).mean() >= 0.925
    assert 0.85 < table["standard_error"].median() / true_error < 1.25
    assert (table["fit_p_value"] < 0.05).mean() <= 0.08


def test_a_real_estimate_agrees_with_the_pooled_fit_and_its_clustered_errors():
    """The mean and deviation of each sensor's log activity, on the training rows of `watch`."""
    folder = locate("watch")
    rows = pl.read_csv(folder / "labels.csv.gz").filter(split="train")
    views = {}
    for name in ("accelerometer", "gyroscope"):
        table = rows.select("id").join(pl.read_csv(folder / f"{name}.csv.gz"), on="id", maintain_order="left")
        views[name] = np.log(table.select(pl.selectors.contains("std")).to_numpy().sum(axis=1))

    def sample(theta, count, generator):
        return {name: generator.normal(theta[k], np.exp(theta[2 + k]), count) for k, name in enumerate(views)}

    def log_density(theta, drawn):
        return sum(
            torch.distributions.Normal(theta[k], theta[2 + k].exp()).log_prob(drawn[name])
            for k, name in enumerate(views)
        )

    family = zerorate.Density.of(log_density, sample, list(views), [0, 0, 0, 0])
    report = estimated(family, views, {key: rows[key] for key in ("group", "run", "time")})

    values = np.column_stack(list(views.values()))
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    influences = np.hstack([standard * values.std(axis=0), (standard**2 - 1) / 2]) / len(values)
    by_subject = np.array(
        [influences[(rows["group"] == name).to_numpy()].sum(axis=0) for name in rows["group"].unique()]
    )
    clustered = np.sqrt((by_subject**2).sum(axis=0) * 7 / 6)
    pooled = [*values.mean(axis=0), *np.log(values.std(axis=0))]
    assert (np.abs(np.subtract(report["theta"], pooled)) < 0.25 * clustered).all()
    assert (0.9 * clustered < report["standard_errors"]).all()
    assert (report["standard_errors"] < 2 * clustered).all()
    assert "The rows are correlated" in report["notes"][-1]
