import numpy as np
import pytest

from studies import in_memory
from zerorate.classification.design import design_from_data
from zerorate.classification.inference import predict
from zerorate.codebook import Codebook
from zerorate.models.table import TableModel
from zerorate.studies.settings import Settings
from zerorate.testing.divergence import rate, rates


def test_one_cell_gives_the_lloyd_max_levels_of_a_gaussian():
    values = np.random.default_rng(0).normal(size=(100_000, 1))
    book = Codebook.fit(values, np.zeros((2, 1)), 2)
    assert np.sort(book.words[:, 0]) == pytest.approx([-1.510, -0.453, 0.453, 1.510], abs=0.04)


@pytest.mark.parametrize("bits", [3, 4, 6])
def test_a_code_keeps_the_class_of_its_gate(bits):
    generator = np.random.default_rng(bits)
    values, gate = generator.normal(size=(2000, 4)), generator.normal(size=(5, 7)).astype(np.float32)
    book = Codebook.fit(values, gate, bits)
    cells, classes = book.cells[book.encode(values)[:, 0]], (values @ gate[:-1] + gate[-1]).argmax(axis=1)
    assert book.levels == 2**bits
    assert len(set(zip(cells, classes, strict=True))) == len(set(classes)) == len(set(cells))


def test_rows_that_are_all_alike_need_one_word():
    assert Codebook.fit(np.ones((50, 3)), np.zeros((4, 2)), 5).levels == 1


def test_four_bits_in_all_name_three_classes_that_need_two_nodes(folder):
    study, nodes, roster = in_memory(folder)
    settings = Settings(learner="linear", total_bits=4)
    found = predict(
        nodes, design_from_data(nodes, roster, settings.budgets(study), settings), roster, settings
    ).report
    assert found["bits_per_decision"] <= 4
    assert found["accuracy"] > 0.95


def test_rates_solved_together_are_those_solved_one_by_one():
    model = TableModel.of({"a": [[4, 1, 0], [2, 2, 7]], "b": [[1, 1, 1], [1, 1, 1]]}, ["x", "y"])
    law, generator = model.laws[0], np.random.default_rng(0)
    means = np.hstack([generator.multinomial(6, np.ones(size) / size, 80) / 6 for size in (2, 3)])
    expected = [rate(law, mean)[0] for mean in means]
    assert np.isinf(expected).any()
    np.testing.assert_allclose(rates(law, means), expected, atol=1e-8)
