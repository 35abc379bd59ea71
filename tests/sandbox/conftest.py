import os
from pathlib import Path

import pytest


@pytest.fixture
def real_files():
    """Inside Airbnb's files may not be passed on with the project, so CI has none."""
    files = sorted(Path(os.environ.get("RANKLOOP_TEST_DATA", os.devnull)).glob("listings/*.csv.gz"))
    if not files:
        pytest.skip("RANKLOOP_TEST_DATA names no folder with listings/*.csv.gz")
    return files
