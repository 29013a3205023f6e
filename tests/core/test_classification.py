import numpy as np
import polars as pl
import pytest
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import zerorate
from known_answers import BINARY, CLASSES, binary_model, classes_model
from zerorate.classification.h_score import maximise_h_score
from zerorate.classification.heads import Examples, fit_mcr, fit_softmax
from zerorate.learners.linear import fit_linear
from zerorate.learners.problem import Problem
from zerorate.learners.ridge import FoldedRidge
from zerorate.learners.targets import Targets


def gaussian_examples(rows=600):
    generator = np.random.default_rng(0)
    labels = generator.integers(0, 3, rows)
    features = (
        generator.normal(size=(rows, 5)) @ generator.normal(size=(5, 5))
        + generator.normal(size=(3, 5))[labels]
    )
    return Examples(features, labels, np.ones(rows), 3)


def test_h_scores_match_the_known_answers():
    found = zerorate.limits(classes_model())
    assert found["h_score"] == pytest.approx(CLASSES["h_score_unlimited_dims"], abs=1e-10)
    assert found["pooled_h_score"] == pytest.approx(CLASSES["h_score_pooled"], abs=1e-10)
    assert list(found["single_node_h_scores"].values()) == pytest.approx(
        CLASSES["h_score_single_nodes"], abs=1e-10
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dims", [1, 2])
def test_budgeted_h_scores_match_the_best_found(dims, seed):
    found = zerorate.limits(classes_model(), dims=dims, seed=seed)
    assert found["h_score"] == pytest.approx(CLASSES["h_score_best_found_by_dims"][dims], abs=1e-9)
    assert set(found["dims"].values()) == {dims}


def test_two_classes_have_the_h_score_of_the_local_geometry():
    found = zerorate.limits(binary_model("three_nodes"))
    assert found["h_score"] == pytest.approx(
        0.25 * 8 * BINARY["three_nodes"]["local_approximation_at_midpoint"] / 2
    )


def test_unrestricted_features_span_the_discriminant_subspace():
    examples = gaussian_examples()
    found = maximise_h_score(examples.moments(), {"all": slice(0, 5)}, {})
    scalings = LinearDiscriminantAnalysis().fit(examples.features, examples.labels).scalings_
    assert subspace_angles(found.mixing["all"], scalings).max() < 1e-6


def test_mcr_is_least_squares_on_the_class_indicators():
    examples = gaussian_examples()
    expected = (
        LinearRegression().fit(examples.features, np.eye(3)[examples.labels]).predict(examples.features)
    )
    np.testing.assert_allclose(fit_mcr(examples.moments()).scores(examples.features), expected, atol=1e-9)


def test_softmax_matches_logistic_regression():
    examples = gaussian_examples()
    expected = LogisticRegression(C=1 / (0.01 * 600), tol=1e-9, max_iter=2000).fit(
        examples.features, examples.labels
    )
    np.testing.assert_allclose(fit_softmax(examples, 0.01).weights, expected.coef_.T, atol=5e-3)


def test_out_of_fold_predictions_match_a_refit_without_the_fold():
    inputs, folds = gaussian_examples().features, np.arange(600) % 3
    targets = np.random.default_rng(1).normal(size=(600, 2))
    ridge = FoldedRidge(lambda rows: rows, inputs, targets, folds, np.eye(5))
    _, out_of_fold = ridge.finish(ridge.trial(7.0))
    expected = (
        Ridge(7.0, fit_intercept=False)
        .fit(inputs[folds != 1], targets[folds != 1])
        .predict(inputs[folds == 1])
    )
    np.testing.assert_allclose(out_of_fold[folds == 1], expected, atol=1e-8)


def test_a_linear_learner_with_more_columns_than_rows_is_still_ridge_regression(monkeypatch):
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(60, 700))
    problem = Problem(inputs, Targets(inputs[:, :200].sum(axis=1, keepdims=True)), np.arange(60) % 5, 0)
    in_the_span = fit_linear(problem)
    monkeypatch.setattr("zerorate.learners.linear._MOST_COLUMNS_SOLVED_AS_THEY_ARE", 1000)
    directly = fit_linear(problem)
    np.testing.assert_allclose(in_the_span[0].weights, directly[0].weights, atol=1e-6)
    np.testing.assert_allclose(in_the_span[1], directly[1], atol=1e-5)


def test_the_kernel_learner_finds_what_the_linear_one_cannot():
    points = np.random.default_rng(0).normal(size=(900, 2))
    labels = np.hypot(*points.T) > 1.2

    def accuracy(learner):
        classifier = zerorate.design_classifier({"a": points[:600]}, labels[:600], learner=learner)
        return classifier.predict({"a": points[600:]}, labels[600:]).report["accuracy"]

    assert accuracy("linear") < 0.65 < 0.95 < accuracy("auto")


def test_a_node_of_noise_is_not_trusted_however_well_it_can_overfit():
    generator = np.random.default_rng(0)
    labels = np.arange(1300) % 2
    views = {"signal": 2 * labels + generator.normal(size=1300), "noise": generator.normal(size=(1300, 400))}
    classifier = zerorate.design_classifier({k: v[:300] for k, v in views.items()}, labels[:300])
    assert classifier.report["worth"]["noise"]["alone"] < 0.6
    assert classifier.predict({k: v[300:] for k, v in views.items()}, labels[300:]).report["accuracy"] > 0.8


def test_groups_keep_a_learner_from_recognising_a_subject():
    generator = np.random.default_rng(0)
    group = np.repeat(np.arange(60), 10)
    views = {"a": generator.normal(size=(60, 8))[group] + 0.05 * generator.normal(size=(600, 8))}

    def held_out(**structure):
        return zerorate.design_classifier(views, group % 2, **structure).report["held_out_accuracies"]["mcr"]

    assert max(held_out(group=group), held_out(run=group)) < 0.72 < 0.95 < held_out()


def test_one_row_is_predicted_as_it_is_in_a_batch():
    examples = gaussian_examples()
    views = {"a": examples.features[:, :2], "b": examples.features[:, 2:]}
    classifier = zerorate.design_classifier(views, examples.labels, dims={"a": 1})
    together = classifier.predict({k: v[:20] for k, v in views.items()}).predictions["prediction"].to_list()
    alone = [
        classifier.predict({k: v[[row]] for k, v in views.items()}).predictions["prediction"][0]
        for row in range(20)
    ]
    assert alone == together
    assert classifier.design.features.dims == {"a": 1, "b": 2}


def test_categories_and_empty_cells_carry_signal_and_useless_columns_are_named():
    labels = np.arange(300) % 3
    frame = pl.DataFrame(
        {
            "colour": np.where(labels == 0, "red", "blue"),
            "reading": [None if label == 1 else float(row % 7) for row, label in enumerate(labels)],
            "constant": 1.0,
            "empty": None,
            "serial": [f"s{row}x" for row in range(300)],
        }
    )
    classifier = zerorate.design_classifier({"a": frame}, labels)
    assert "'constant', 'empty', 'serial'" in classifier.report["notes"][0]
    assert classifier.predict({"a": frame}, labels).report["accuracy"] == 1
    report = classifier.predict({"a": frame.with_columns(colour=pl.lit("green"))}).report
    assert "not seen in design in 300 cells" in report["notes"][0]
