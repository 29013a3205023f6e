"""Rounds over real node processes, with nodes set up wrongly."""

from contextlib import closing

import pytest

from zerorate.errors import InputError, NodeError, NodeFaultError
from zerorate.federation.messages import Align, Aligned
from zerorate.federation.nodes import ask
from zerorate.studies.schema import Source
from zerorate_client.config import NodeConfig
from zerorate_client.logs import logged_message
from zerorate_server.rounds import RoundStrategy
from zerorate_simulations.grid import LocalGrid


def align_left(tmp_path, claimed, data, known="left"):
    config = NodeConfig(name=claimed, tables={"t": Source(data=data)}, designs=tmp_path, scratch=tmp_path)
    (tmp_path / "node.json").write_text(config.model_dump_json())
    with closing(LocalGrid({known: tmp_path / "node.json"})) as grid:
        return ask(RoundStrategy(grid, ("left",), 60, "t"), {"left": Align("", b"")}, Aligned)


def test_a_node_that_claims_anothers_name_is_refused(folder, tmp_path):
    with pytest.raises(NodeError, match="Node 'left' claims the name 'right'"):
        align_left(tmp_path, "right", folder / "left.csv")


def test_a_node_that_the_grid_lacks_is_named(folder, tmp_path):
    with pytest.raises(InputError, match="no node 'left'; did you mean 'lefty'"):
        align_left(tmp_path, "lefty", folder / "left.csv", known="lefty")


def test_the_details_of_a_fault_stay_in_the_nodes_log(tmp_path):
    (tmp_path / "left.csv").write_text("id,x\npatient-17,1\npatient-17,2\n")
    with pytest.raises(NodeFaultError, match="unusable data") as raised:
        align_left(tmp_path, "left", tmp_path / "left.csv")
    assert "patient" not in str(raised.value)
    assert "patient-17" in logged_message(tmp_path, raised.value.reference)
