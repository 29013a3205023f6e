"""A node's policy, met through the encoded messages that a center would send."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import zerorate_server.deployment
from studies import three_nodes
from zerorate.classification.design import design_from_data
from zerorate.classification.inference import predict
from zerorate.errors import NodeFaultError
from zerorate.federation import messages as m
from zerorate.federation.nodes import ask
from zerorate.models.bases import Polynomial
from zerorate.studies.loading import load_section, load_study
from zerorate.studies.schema import Source
from zerorate.studies.settings import Settings
from zerorate.tables.roster import read_roster
from zerorate.tables.spans import Spans
from zerorate.tables.streamed import read_table
from zerorate.testing import design as testing
from zerorate.testing.inference import decide_rows
from zerorate_client import answers
from zerorate_client.config import NodeConfig
from zerorate_client.policy import Policy
from zerorate_protocol.codec import decode, encode


class Guarded:
    """The node `left`, with all its state on disk."""

    names = ("left",)

    def __init__(self, folder):
        self.study = load_study(three_nodes(folder / "study"))
        self.roster, self.source = read_roster(self.study.labels), self.study.nodes["left"].source()
        tables = {"default": self.source, "again": self.source}
        self.config = NodeConfig(
            name="left", tables=tables, designs=folder, scratch=folder, folder=folder, deployed=True
        )

    def limit(self, text):
        (self.config.folder / "policy.toml").write_text(text)

    def exchange(self, requests):
        reply = answers.outgoing(self.config, lambda: answers.answer(self.config, encode(requests["left"])))
        return {"left": decode(reply)}

    def design(self, kind=design_from_data, *null, **settings):
        settings = Settings(learner="linear", **settings)
        return kind(self, self.roster, *null, settings.budgets(self.study), settings)

    def means(self, rows, sizes, design=b"raw", table="default"):
        install = m.Install(design, np.eye(3)[:, 1:], basis=Polynomial(np.zeros(2), np.ones(2), 1))
        ask(self, {"left": install}, m.Installed)
        select = m.Select(table, read_table(self.source).ids.digest(), Spans.of(np.array(rows)))
        receipt = ask(self, {"left": select}, m.Selected)["left"].receipt
        request = m.Average(design, receipt.digest, 0, tuple(sizes), (1,) * len(sizes), None)
        return ask(self, {"left": request}, m.Means)["left"].values


@pytest.fixture
def node(tmp_path):
    return Guarded(tmp_path)


def refused(limit):
    return pytest.raises(NodeFaultError, match=re.escape(f"(policy: {limit}"))


def test_every_line_of_the_template_is_a_limit(tmp_path):
    template = Path(zerorate_server.deployment.__file__).with_name("policy.toml")
    assert load_section(Policy, template) == Policy()
    (tmp_path / "all.toml").write_text(re.sub(r"# (\w+ = )", r"\1", template.read_text()))
    assert load_section(Policy, tmp_path / "all.toml").model_fields_set == set(Policy.model_fields)


@pytest.mark.parametrize("text", [None, "fewest_row = 5", "fewest_rows = 'five'", "fewest_rows"])
def test_a_missing_or_mistyped_policy_allows_nothing(node, text):
    if text is not None:
        node.limit(text)
    with refused("its file cannot be read"):
        node.means(range(10), [10])


def test_only_allowed_columns_are_used_and_a_design_on_others_is_refused(node):
    node.limit("")
    whole = node.design()
    node.limit('columns = ["y"]')
    with refused("columns"):
        predict(node, whole, node.roster, Settings())
    assert predict(node, node.design(), node.roster, Settings()).report["accuracy"] < 0.5
    node.limit('columns = ["y", "x"]')
    np.testing.assert_allclose(node.means([0], [1])[0], pl.read_csv(node.source.data).row(0)[1:])


def test_numbers_are_limited_for_a_feature_and_add_up_over_designs(node):
    node.limit("most_dims = 1")
    with refused("most_dims = 1)"):
        node.design()
    assert node.design(dims=1).features.dims == {"left": 1}
    node.limit("most_dims = 3")
    np.testing.assert_array_equal(node.means([0, 1], [1, 1]), node.means([0, 1], [1, 1]))
    with refused("most_dims = 3, over all designs"):
        node.means([1, 2], [1, 1], b"second", "again")
    assert node.means([2, 3], [1, 1], b"second").shape == (2, 2)


def test_design_rows_add_up_over_runs_and_a_repeat_costs_nothing(node):
    node.limit("most_design_rows = 120")
    with refused("most_design_rows = 120"):
        node.design()
    assert node.design(design_rows=100).report["design_rows"] in range(90, 101)
    node.design(design_rows=100)
    with refused("most_design_rows = 120"):
        node.design(design_rows=100, seed=1)


def test_no_two_means_differ_by_a_few_rows(node):
    node.limit("fewest_rows = 10")
    with refused("fewest_rows = 10)"):
        node.means(range(19), [10, 9])
    first = node.means(range(20), [10, 10])
    np.testing.assert_allclose(node.means(range(19, -1, -1), [10, 10]), first[::-1])
    for rows, table in [(range(11), "default"), (range(19, 40), "again"), ([50] * 10, "default")]:
        with refused("fewest_rows = 10, so batches may not overlap"):
            node.means(rows, [len(rows)], table=table)
    assert node.means(range(20, 50), [30]).shape == (1, 2)  # the refused batch spent nothing
    with refused("fewest_rows = 10, so batches may not overlap"):
        node.design()


def test_a_test_runs_under_a_fewest_rows_limit_but_never_on_design_rows(node):
    node.limit("fewest_rows = 16")
    tester = node.design(testing.design_from_data, None)
    decided = decide_rows(node, tester, node.roster, tester.settings)
    assert decided.predictions["count"].to_list() == [16] * 9
    assert "6 rows at the ends of recordings were left out" in " ".join(decided.report["notes"])
    with refused("fewest_rows = 16, so batches may not overlap"):
        node.means(range(16), [16])


@pytest.mark.parametrize(
    ("rows", "sizes"), [([-1], [1]), ([600], [1]), ([0], [2]), ([0], [0, 1]), ([0], [2**63, 2**63 + 1])]
)
def test_rows_outside_the_table_are_a_malformed_request(node, rows, sizes):
    node.limit("")
    with pytest.raises(NodeFaultError, match="malformed request"):
        node.means(rows, sizes)


def test_a_held_design_is_never_replaced(node):
    node.limit("")
    first = node.means([0], [1])
    ask(
        node,
        {"left": m.Install(b"raw", np.ones((3, 2)), basis=Polynomial(np.zeros(2), np.ones(2), 1))},
        m.Installed,
    )
    np.testing.assert_array_equal(node.means([0], [1]), first)


def test_rows_matched_by_position_have_accounts_too(node):
    node.limit("fewest_rows = 5")
    node.source = Source(data=node.source.data, row_order=True, columns=("x", "y"))
    node.config = node.config.model_copy(update={"tables": {"default": node.source}})
    node.means(range(5), [5])
    with refused("fewest_rows = 5, so"):
        node.means(range(1, 6), [5])
