"""Designs made with every node's rows in one process. It opens their files, so it is never the center's."""

from collections.abc import Mapping
from pathlib import Path

from zerorate import storage
from zerorate.classification import design as classification
from zerorate.classification.inference import predict
from zerorate.errors import InputError
from zerorate.federation.columns import Gather, gather_columns
from zerorate.federation.joint import nodes_for
from zerorate.federation.nodes import Nodes
from zerorate.federation.parts import Part
from zerorate.regression.design import Regressor, design_regressor
from zerorate.regression.inference import predict_numbers
from zerorate.report import Inference, Report, merged
from zerorate.studies.schema import Budget, Study
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster, read_roster
from zerorate.tables.streamed import read_table
from zerorate.testing import design as testing
from zerorate.testing.inference import decide_rows
from zerorate_client.store import part_path
from zerorate_protocol.ledger import Ledger
from zerorate_server.app import report_of
from zerorate_server.store import NODES, StoredDesign, folder_name, save_design

Learned = classification.Classifier | Regressor | testing.Tester


def design_in_memory(
    nodes: Nodes,
    study: Study,
    roster: Roster,
    budgets: Mapping[str, Budget],
    settings: Settings,
    gather: Gather = gather_columns,
) -> Learned:
    if study.task == "test":
        null = study.labels.null if study.labels else None
        return testing.design_from_data(nodes, roster, null, budgets, settings, gather)
    design = design_regressor if study.task == "regress" else classification.design_from_data
    return design(nodes, roster, budgets, settings, gather)


def infer_in_memory(nodes: Nodes, design: Learned, roster: Roster, settings: Settings) -> Inference:
    if isinstance(design, classification.Classifier):
        return predict(nodes, design, roster, settings)
    if isinstance(design, Regressor):
        return predict_numbers(nodes, design, roster, settings)
    return decide_rows(nodes, design, roster, settings, draw_by_class=True)


def design_jointly(study: Study, settings: Settings, run: Path) -> Report:
    """Train the nodes' networks together, and store each node's part as if it had been sent there."""
    if study.labels is None:
        raise InputError("A design needs labels; add a labels file with the columns id and label.")
    budgets = settings.budgets(study)
    nodes = nodes_for(study.node_names, settings, budgets)
    nodes.tables = {name: read_table(study.nodes[name].source()) for name in study.node_names}
    design = design_in_memory(
        nodes, study, read_roster(study.labels, study.task == "regress"), budgets, settings
    )
    for name in design.features.mixing:
        part = nodes.stores[name].get(Part, bytes.fromhex(design.features.id))
        storage.save(part, part_path(run / NODES / folder_name(name), design.features.id))
    save_design(run, StoredDesign(design, settings))
    note = "The design rows were pooled for joint training, so the design's bytes are not counted."
    return merged(report_of(design), {"notes": [note]}) | Ledger().report()
