"""Rounds over real node processes, with nodes set up wrongly."""

from contextlib import closing

import pytest

from zerorate.errors import NodeError, NodeFaultError
from zerorate.federation.messages import Align, Aligned
from zerorate.federation.nodes import ask
from zerorate.studies.schema import Source
from zerorate_client.config import NodeConfig
from zerorate_client.faults import logged_message
from zerorate_server.rounds import RoundStrategy
from zerorate_simulations.grid import LocalGrid


def align_left(tmp_path, claimed, data, timeout=60):
    paths = [tmp_path / f"{index}.json" for index in range(len(claimed))]
    for path, name in zip(paths, claimed, strict=True):
        config = NodeConfig(name=name, tables={"t": Source(data=data)}, designs=tmp_path, scratch=tmp_path)
        path.write_text(config.model_dump_json())
    with closing(LocalGrid(paths)) as grid:
        return ask(RoundStrategy(grid, ("left",), timeout), {"left": Align("t", b"")}, Aligned)


def test_two_nodes_with_one_name_are_refused(folder, tmp_path):
    with pytest.raises(NodeError, match="Two nodes claim the name 'left'"):
        align_left(tmp_path, ["left", "left"], folder / "left.csv")


def test_a_node_that_never_connects_is_named(folder, tmp_path):
    with pytest.raises(NodeError, match="No answer came from node 'left' within 1 s"):
        align_left(tmp_path, ["right"], folder / "left.csv", timeout=1)


def test_the_details_of_a_fault_stay_in_the_nodes_log(tmp_path):
    (tmp_path / "left.csv").write_text("id,x\npatient-17,1\npatient-17,2\n")
    with pytest.raises(NodeFaultError, match="unusable data") as raised:
        align_left(tmp_path, ["left"], tmp_path / "left.csv")
    assert "patient" not in str(raised.value)
    assert "patient-17" in logged_message(tmp_path, raised.value.reference)
