from datetime import UTC, datetime, timedelta

import pytest

from rankloop_core.errors import RefusedError
from rankloop_deploy import registry
from rankloop_tasks.prune import prune

NEXT_YEAR = datetime.now(UTC) + timedelta(365)


def days_with(site, folder):
    return sorted({int(entry.key.split("/")[1][-2:]) for entry in site.store.entries(folder)})


def test_nothing_recent_is_pruned(released_site):
    before = released_site.stored_files()
    assert prune(released_site.store, released_site.config.retention, datetime.now(UTC)).files == 0
    assert released_site.stored_files() == before


def test_old_models_and_data_go_but_not_the_live_the_pinned_or_a_rollback_target(released_site):
    site = released_site
    site.log_days(5, 7)
    assert all(site.run(day).pushed for day in (5, 6, 7))
    versions = [release.version for release in site.pointer.releases]
    site.configure(retention={"rollback_targets": 1, "pinned": [versions[1]]})
    logs = site.store.entries("logs/")

    assert set(prune(site.store, site.config.retention, NEXT_YEAR).models) == {
        versions[0],
        versions[2],
    }
    assert {entry.key.split("/")[1] for entry in site.store.entries("models/")} == {
        versions[at] for at in (1, 3, 4)
    }
    assert days_with(site, "datasets/") == days_with(site, "impressions/") == [2, 3, 4, 5, 6, 7]
    assert site.store.entries("logs/") == logs
    assert site.run(7).live == versions[4]
    with pytest.raises(RefusedError, match="has been pruned"):
        registry.rollback(site.store, "too far", "test", to=versions[0])
    assert registry.rollback(site.store, "one back", "test").live_version == versions[3]


def test_a_pruned_day_is_made_again_from_the_extracted_logs(released_site):
    site = released_site
    site.log(5)
    site.run(5)
    site.configure(retention={"rollback_targets": 1})
    prune(site.store, site.config.retention, NEXT_YEAR)
    assert 1 not in days_with(site, "datasets/")
    (site.folder / "logs/2026-03-01.csv").unlink()
    site.run(3)
    assert 1 in days_with(site, "datasets/")
