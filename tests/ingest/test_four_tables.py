"""Real searches give the same partitions from one file as from a warehouse's four tables."""

from datetime import date

import pytest

from rankloop_core.config import config_of
from rankloop_core.partitions import OWN_COLUMNS, open_partition
from rankloop_core.store import open_store
from rankloop_core.values.columns import decoded
from rankloop_tasks.stages.extract import prepare
from tests.support.expedia import four_table_settings, four_tables, one_file_settings

pytestmark = pytest.mark.slow

DAY = date(2013, 6, 30)
# The last day only waits, since its last clicks come after it.
WINDOW = {"train_days": 12, "holdout_days": 1, "label_wait_days": 1}


def labelled_days(settings, folder):
    """Each day's own columns, roles and features, as the stages after `extract` read them."""
    config = config_of(settings | {"window": WINDOW}, folder, "The config")
    store, roles = open_store(config.store), config.logs.columns
    run = prepare(store, config, DAY).run
    days = {}
    for partition in run.partitions_on(run.window.train + run.window.holdout):
        with open_partition(store, partition, run.recipe) as file:
            names = (*OWN_COLUMNS, roles.position, roles.clicked, roles.booked)
            names += config.features.names
            days[partition.day] = [decoded(file.values.logged(name)).to_pylist() for name in names]
    return days


@pytest.fixture(scope="module")
def from_one_file(tmp_path_factory):
    return labelled_days(one_file_settings(), tmp_path_factory.mktemp("one"))


@pytest.mark.parametrize("warehouse", ["csv", "delta", "iceberg", "postgresql"], indirect=True)
def test_four_tables_give_the_partitions_of_the_one_file(tmp_path, from_one_file, warehouse):
    tables = four_tables(since=date(2013, 6, 12))  # some days more than the window
    paths = {name: warehouse.write(name, table) for name, table in tables.items()}
    assert labelled_days(four_table_settings(paths), tmp_path) == from_one_file
    grades = {
        grade for day in from_one_file.values() for grade in day[OWN_COLUMNS.index("_rl_grade")]
    }
    assert (len(from_one_file), grades) == (13, {0, 1, 5})
