import shutil

import pytest

from tests.support.airflow import Airflow

# Airflow runs this. Importing it here would set it up in the user's home folder.
collect_ignore = ["describe.py"]


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory):
    airflow = Airflow(tmp_path_factory.mktemp("airflow"))
    airflow.migrate()
    return airflow


@pytest.fixture
def airflow(_migrated, tmp_path):
    """An Airflow that has had `airflow db migrate` and nothing else."""
    return Airflow(shutil.copytree(_migrated.home, tmp_path / "airflow"))
