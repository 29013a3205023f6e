import json
import math

import cvxpy
import numpy as np
import pytest

import zerorate
from known_answers import BINARY, binary_model, table_model


def cone_exponent(null, alternative):
    """The primal: the least larger divergence of two laws with equal marginals."""
    symbols = np.indices(null.shape).reshape(null.ndim, -1)
    marginals = np.vstack([symbols[k] == s for k in range(null.ndim) for s in range(null.shape[k])]) * 1.0
    laws = [table.ravel() for table in (null, alternative)]
    tilted = [cvxpy.Variable(np.count_nonzero(law)) for law in laws]
    first, second = (marginals[:, law > 0] @ q for law, q in zip(laws, tilted, strict=True))
    divergences = [cvxpy.sum(cvxpy.rel_entr(q, law[law > 0])) for law, q in zip(laws, tilted, strict=True)]
    problem = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.maximum(*divergences)), [first == second, cvxpy.sum(tilted[0]) == 1]
    )
    return problem.solve(solver="CLARABEL")


@pytest.mark.parametrize("name", BINARY)
def test_exponents_match_the_known_answers(name):
    known, found = BINARY[name], zerorate.limits(binary_model(name))
    assert found["exponent"] == pytest.approx(known["exponent"], abs=1e-10)
    assert found["certificate"]["s"] == pytest.approx(known["s"], abs=1e-7)
    assert found["pooled_exponent"] == pytest.approx(known["pooled_exponent"], abs=1e-10)
    assert list(found["single_node_exponents"].values()) == pytest.approx(
        known["single_node_exponents"], abs=1e-10
    )
    assert found["summed_ratios_exponent"] == pytest.approx(known["summed_local_ratios_exponent"], abs=1e-9)
    assert found["local"]["exponent"] == pytest.approx(known["local_approximation_at_midpoint"], abs=1e-10)
    assert found["miss_exponent"] == pytest.approx(known["miss_exponent_at_fixed_false_alarm"], abs=1e-10)


@pytest.mark.parametrize("name", BINARY)
def test_features_sum_to_the_known_function(name):
    features = [np.ravel(values) for values in zerorate.limits(binary_model(name))["features"].values()]
    np.testing.assert_allclose(sum(np.ix_(*features)), BINARY[name]["h"], atol=1e-7)


@pytest.mark.parametrize("seed", range(16))
def test_exponent_matches_the_cone_solver(seed):
    generator = np.random.default_rng(seed)
    shape = (2, *generator.integers(2, 5, generator.integers(1, 5)))
    weights = generator.uniform(0.02, 1, shape) * (generator.random(shape) > (0.15 if seed % 2 else 0))
    model = table_model(*weights)
    assert zerorate.solve_binary(*model.laws).exponent == pytest.approx(
        cone_exponent(*model.tables), abs=1e-6
    )


@pytest.mark.parametrize("seed", range(5))
def test_certificate_holds_when_checked_from_the_features(seed):
    model = table_model(*np.random.default_rng(seed).gamma(0.7, size=(2, 3, 4, 2)))
    found = zerorate.limits(model)
    h, s = sum(np.ix_(*map(np.ravel, found["features"].values()))), found["certificate"]["s"]
    tilted = [model.tables[0] * np.exp(s * h), model.tables[1] * np.exp(-(1 - s) * h)]
    assert [-math.log(q.sum()) for q in tilted] == pytest.approx([found["exponent"]] * 2, rel=1e-8)
    for others in ((1, 2), (0, 2), (0, 1)):
        np.testing.assert_allclose(tilted[0].sum(others), tilted[1].sum(others), atol=1e-8)
    assert max(found["single_node_exponents"].values()) <= found["exponent"] <= found["pooled_exponent"]
    assert max(found["exponents_without"].values()) <= found["exponent"]


def test_independent_nodes_lose_nothing_by_not_pooling():
    first, second = np.random.default_rng(1).uniform(0.1, 1, (2, 2, 4))
    found = zerorate.limits(table_model(np.outer(*first), np.outer(*second)))
    assert found["exponent"] == pytest.approx(found["pooled_exponent"], rel=1e-9)
    assert found["summed_ratios_exponent"] == pytest.approx(found["exponent"], rel=1e-6)


@pytest.mark.parametrize(
    ("null", "alternative", "case", "exponent", "said"),
    [
        ([[1, 0], [0, 1]], [[0, 1], [1, 0]], "equal_marginals", 0, "same expectation"),
        ([[4, 1], [1, 4]], [[1, 4], [4, 1]], "equal_marginals", 0, "same expectation"),
        ([[1, 2], [3, 4]], [[2, 4], [6, 8]], "equal_marginals", 0, "identical"),
        ([[1, 1], [0, 0]], [[0, 0], [1, 2]], "separable", math.inf, "infinite"),
        ([1, 0], [1, 1], "one_sided", math.log(2), "wait for one"),
        ([1, 1], [1, 0], "one_sided", math.log(2), "wait for one"),
        ([3, 1, 4, 0], [1, 3, 0, 4], "unbounded", -math.log(math.sqrt(3) / 4), "rule out"),
    ],
)
def test_edge_cases_give_the_right_exponent_and_name_the_case(null, alternative, case, exponent, said):
    found = zerorate.limits(table_model(null, alternative), rows=10)
    assert (found["case"], found["exponent"]) == (case, pytest.approx(exponent, abs=1e-5))
    assert said in found["notes"][0]
    assert "NaN" not in json.dumps(found)
    assert all(np.isfinite(values).all() for values in found["features"].values())
    assert max(found["errors"]) <= math.exp(-10 * found["exponent"]) * (1 + 1e-9)


def test_no_batch_size_is_promised_for_xor():
    found = zerorate.limits(table_model([[4, 1], [1, 4]], [[1, 4], [4, 1]]), error=0.01)
    assert found["rows_needed"] is None
    assert found["pooled_exponent"] == pytest.approx(-math.log(0.8))


def test_an_exponent_near_1e_10_keeps_its_digits():
    shift = 1.4e-5
    model = table_model(np.outer([1 + shift, 1 - shift], [1, 3]), np.outer([1 - shift, 1 + shift], [1, 3]))
    found = zerorate.limits(model, error=1e-3)
    assert found["exponent"] == pytest.approx(-math.log1p(-(shift**2)) / 2, rel=1e-6)
    assert found["rows_needed"] == pytest.approx((3.0902 / shift) ** 2, rel=0.01)


def test_local_approximation_converges_as_the_hypotheses_approach():
    base, direction = binary_model("three_nodes").tables
    gaps = []
    for step in (1, 0.1, 0.01):
        model = table_model(base, base + step * (direction - base))
        gaps.append(
            abs(zerorate.local_geometry(model).exponent / zerorate.solve_binary(*model.laws).exponent - 1)
        )
    assert gaps[0] > 0.05 > 20 * gaps[1] > 400 * gaps[2]


def test_contributions_equal_stand_alone_values_only_for_independent_nodes():
    apart = zerorate.local_geometry(table_model(np.outer([50, 51], [30, 70]), np.outer([51, 50], [31, 69])))
    assert apart.contributions == pytest.approx(apart.stand_alone, rel=0.01)
    shared = zerorate.local_geometry(binary_model("shared_noise"))
    assert shared.stand_alone["n0"] == pytest.approx(0, abs=1e-15)
    assert shared.contributions["n0"] > 0.02


def test_local_features_are_the_pseudo_inverse_solution():
    model = binary_model("three_nodes")
    middle = model.tables.mean(axis=0).ravel()
    symbols = np.indices(model.tables.shape[1:]).reshape(3, -1)
    columns = [np.eye(own.max() + 1)[own] * np.sqrt(middle)[:, None] for own in symbols]
    blocks = [block / np.linalg.norm(block, axis=0) for block in columns]
    phi = np.linalg.pinv(np.hstack(blocks)) @ ((model.tables[1] - model.tables[0]).ravel() / np.sqrt(middle))
    expected = [
        np.sum((block @ part) ** 2) / 8 for block, part in zip(blocks, np.split(phi, [2, 5]), strict=True)
    ]
    assert list(zerorate.local_geometry(model).contributions.values()) == pytest.approx(expected)


def test_type_divergences_match_iterative_proportional_fitting():
    model, types = binary_model("shared_noise"), {"n0": [30, 70], "n1": [55, 45]}
    for name, table in zip(model.hypotheses, model.tables, strict=True):
        fitted = table.copy()
        for _ in range(500):
            fitted *= ([0.3, 0.7] / fitted.sum(axis=1))[:, None]
            fitted *= [0.55, 0.45] / fitted.sum(axis=0)
        assert zerorate.type_divergences(model, types)[name] == pytest.approx(
            np.sum(fitted * np.log(fitted / table))
        )


def test_an_impossible_type_has_infinite_divergence():
    found = zerorate.type_divergences(
        table_model([[1, 0], [0, 1]], [[1, 1], [1, 1]]), {"n0": [1, 1], "n1": [1, 3]}
    )
    assert found["h0"] == math.inf > found["h1"]


def test_one_number_reaches_the_exponent_of_whole_types():
    """The types' exponent is the least, over all marginals, of the larger divergence."""
    from scipy.optimize import minimize

    model = binary_model("shared_noise")

    def larger(shares):
        types = {name: [share, 1 - share] for name, share in zip(model.nodes, shares, strict=True)}
        return max(zerorate.type_divergences(model, types).values())

    least = minimize(larger, [0.5, 0.45], method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-10}).fun
    assert least == pytest.approx(BINARY["shared_noise"]["exponent"], rel=1e-3)
    by_types, by_sum = (zerorate.limits(model, rows=300, rule=rule)["errors"] for rule in ("types", "fixed"))
    assert by_types == pytest.approx(by_sum, rel=0.25)


def test_a_table_too_large_is_refused_without_being_read():
    huge = np.broadcast_to(1.0, (100,) * 6)
    with pytest.raises(
        zerorate.InputError, match=r"2,000,000,000,000 cells in all, and the limit is 20,000,000"
    ):
        table_model(huge, huge)
