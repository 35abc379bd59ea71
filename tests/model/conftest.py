import pytest

from tests.support.training import Workbench


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    return Workbench.create(tmp_path_factory.mktemp("bench"))
