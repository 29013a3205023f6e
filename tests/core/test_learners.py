import numpy as np
import pytest
import torch
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import zerorate
from zerorate import FederatedClassifier, FederatedRegressor, InputError
from zerorate.classification.metrics import accuracies_of, probability_scores

OWN = {
    "forest": lambda *_: RandomForestClassifier(20),
    "svm": lambda *_: LinearSVC(),
    "ridge": lambda *_: Ridge(),
    "memoriser": lambda *_: KNeighborsClassifier(1),
    "net": lambda shape, outputs: torch.nn.Sequential(
        torch.nn.Linear(shape[0], 16), torch.nn.Tanh(), torch.nn.Linear(16, outputs)
    ),
}
for name, factory in OWN.items():
    zerorate.register_learner(name, factory)


def held_out(design, views, labels, **settings):
    half = len(labels) // 2
    designed = design({name: x[:half] for name, x in views.items()}, labels[:half], **settings)
    return designed, designed.predict({name: x[half:] for name, x in views.items()}, labels[half:])


def accuracy(views, labels, **settings):
    return held_out(zerorate.design_classifier, views, labels, **settings)[1].report["accuracy"]


@pytest.mark.parametrize("learner", ["trees", "mlp", "forest", "svm", "ridge", "net", "linear+forest"])
@pytest.mark.parametrize("classes", [2, 3])
def test_every_learner_learns(learner, classes):
    labels = np.arange(600) % classes
    points = 4 * np.eye(3)[labels] + np.random.default_rng(0).normal(size=(600, 3))
    assert accuracy({"a": points}, labels, learner=learner) > 0.95


def test_auto_uses_trees_where_they_win():
    points = np.random.default_rng(0).uniform(size=(4000, 8))
    labels = (points[:, 0] * 7).astype(int) % 2
    assert (
        accuracy({"a": points}, labels, learner="linear+kernel")
        < 0.8
        < 0.95
        < accuracy({"a": points}, labels)
    )


@pytest.mark.parametrize(("learner", "shape"), [("cnn", (8, 8)), ("cnn1d", (2, 40))])
def test_convolutions_find_a_pattern_wherever_it_lies(learner, shape):
    generator, labels = np.random.default_rng(0), np.arange(800) % 2
    rows = 0.3 * generator.normal(size=(800, *shape))
    for row, label in zip(rows, labels, strict=True):
        line, start = generator.integers(shape[0]), generator.integers(shape[1] - 3)
        row[line, start : start + 4] += [2, 2, -2, -2] if label else [2, -2, 2, -2]
    assert (
        accuracy({"a": rows}, labels, learner="linear")
        < 0.7
        < 0.95
        < accuracy({"a": rows}, labels, learner=learner)
    )


def test_a_convolution_on_rows_with_no_shape_is_refused():
    with pytest.raises(InputError, match=r"needs shape = \[height, width\]"):
        accuracy({"a": np.eye(40)}, np.arange(40) % 2, learner="cnn")


def test_a_node_that_memorises_its_rows_gains_no_weight():
    generator, labels = np.random.default_rng(0), np.arange(4000) % 2
    views = {"signal": 2 * labels + generator.normal(size=4000), "ids": generator.normal(size=(4000, 5))}
    designed, inference = held_out(zerorate.design_classifier, views, labels, learner={"ids": "memoriser"})
    assert designed.report["worth"]["ids"]["alone"] < 0.54
    assert inference.report["accuracy"] > accuracy({"signal": views["signal"]}, labels) - 0.005


def test_probabilities_match_the_true_ones():
    generator = np.random.default_rng(0)
    views = {name: generator.normal(size=12_000) for name in "ab"}
    chances = 1 / (1 + np.exp(1 - views["a"] - 1.5 * np.sin(2 * views["b"])))
    _, inference = held_out(zerorate.design_classifier, views, (generator.random(12_000) < chances) * 1)
    assert np.abs(inference.predictions["probability_1"].to_numpy() - chances[6000:]).mean() < 0.03
    assert inference.report["calibration_error"] < 0.025


def test_scores_match_scikit_learn():
    generator = np.random.default_rng(0)
    probabilities = generator.dirichlet([1, 2, 3], 20)[generator.integers(0, 20, 500)]
    labels, choices = (
        np.array([generator.choice(3, p=row) for row in probabilities]),
        probabilities.argmax(axis=1),
    )
    found = accuracies_of(labels, choices) | probability_scores(labels, choices, probabilities)
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(labels, choices))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(labels, probabilities, multi_class="ovr"))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(labels, probabilities))


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1e3), (0, 1e-9)])
def test_regression_comes_near_the_noise_floor_in_any_units(offset, unit):
    generator = np.random.default_rng(0)
    views = {"a": generator.normal(size=(6000, 2)), "b": generator.normal(size=6000)}
    truth = views["a"].prod(axis=1) + 2 * np.sin(2 * views["b"]) + 0.3 * generator.normal(size=6000)
    report = held_out(zerorate.design_regressor, views, offset + unit * truth)[1].report
    assert report["rmse"] / unit < 0.37
    assert report["stated_rmse"] == pytest.approx(report["rmse"], rel=0.15)


@pytest.mark.parametrize("learner", ["joint", "joint-exponent"])
def test_joint_networks_cancel_a_shared_noise_in_one_round(learner):
    generator, labels = np.random.default_rng(0), np.arange(3000) % 2
    hum = generator.uniform(-2, 2, 3000)
    views = {"signal": labels + 3 * np.cos(2 * hum) + 0.25 * generator.normal(size=3000), "hum": hum}
    assert (
        accuracy(views, labels, design_rounds=1)
        < 0.8
        < 0.92
        < accuracy(views, labels, learner=learner, design_rounds=1)
    )


@parametrize_with_checks([FederatedClassifier(), FederatedRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_estimator_takes_named_views_and_is_the_federated_design():
    generator, labels = np.random.default_rng(0), np.arange(300) % 3
    matrix = 4 * np.eye(4)[labels] + generator.normal(size=(300, 4))
    views = {"left": matrix[:, :1], "right": matrix[:, 1:]}
    estimator = FederatedClassifier({"left": [0], "right": slice(1, None)}, learner="linear")
    assert cross_val_score(estimator, matrix, labels, cv=3).min() > 0.9
    designs = [
        estimator.fit(matrix, labels).design_,
        FederatedClassifier(learner="linear").fit(views, labels).design_,
    ]
    expected = zerorate.design_classifier(views, labels, learner="linear").design.features.id
    assert [own.design.features.id for own in designs] == [expected] * 2
