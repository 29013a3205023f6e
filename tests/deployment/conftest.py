import pytest

from deployed import Deployment
from studies import three_nodes


@pytest.fixture
def study(tmp_path):
    return three_nodes(tmp_path / "study")


@pytest.fixture
def deployment(study, tmp_path, request):
    """Provisioned, with nothing started."""
    with Deployment(study, tmp_path / "fed", request.config.getoption("--namespaces")) as made:
        yield made
