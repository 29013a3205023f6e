import pytest

import zerorate_protocol  # noqa: F401  (switches off Flower's calls home)
from studies import blobs, write


def pytest_addoption(parser):
    parser.addoption("--namespaces", action="store_true", help="Deploy in network namespaces. Needs root.")


@pytest.fixture(autouse=True)
def own_flower_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FLWR_HOME", str(tmp_path_factory.getbasetemp() / "flower"))


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "study", blobs())
