import pytest

from rankloop_core.store import open_store


@pytest.fixture
def folder(tmp_path):
    return open_store(str(tmp_path))
