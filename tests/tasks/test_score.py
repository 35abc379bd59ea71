import csv
import io
import random

import numpy as np
import pyarrow.csv
import pytest

from rankloop_core.errors import RefusedError
from rankloop_tasks.commands.score import score
from tests.support.logs import as_csv

ODD_NUMBERS = ["", "nan", "0", "-0.0", "-1", "1e-40", "16777217", "-1e38", "1e300", "true"]
ODD_TEXTS = [
    "",
    " Lisbon ",
    "lisbon",
    "Montréal",
    "東京",
    "🏠",
    "12.0",
    "TRUE",
    'a"b,\nc',
    "entire home",
]


def scores(site, rows, runtime="java", version=None):
    path = site.folder / "rows.csv"
    path.write_text(as_csv(rows))
    out = io.BytesIO()
    score(site.store, site.config, path, version, runtime, out)
    return list(csv.DictReader(io.StringIO(out.getvalue().decode())))


def logged_rows(site):
    return pyarrow.csv.read_csv(site.folder / "logs/2026-03-04.csv").to_pylist()


def test_java_and_keras_agree_on_logged_and_odd_values(released_site):
    rows, chance = logged_rows(released_site), random.Random(0)
    features = released_site.config.features
    for row in rows[::2]:
        row.update(
            {name: chance.choice(ODD_NUMBERS) for name in chance.sample(features.numeric, 3)}
        )
        row.update({name: chance.choice(ODD_TEXTS) for name in features.categorical})
    java, keras = (
        np.array([float(row["score"]) for row in scores(released_site, rows, runtime)])
        for runtime in ("java", "keras")
    )
    assert np.ptp(java) > 1
    assert np.abs(java - keras).max() < 1e-4


def test_rows_come_back_in_the_files_order_with_their_own_scores(released_site):
    rows = logged_rows(released_site)[:200]
    in_order = scores(released_site, rows)
    order = random.Random(0).sample(range(200), 200)
    assert scores(released_site, [rows[at] for at in order]) == [in_order[at] for at in order]
    assert [found["listing"] for found in in_order] == [row["listing_id"] for row in rows]


def test_an_earlier_model_can_be_named(released_site):
    rows = logged_rows(released_site)[:24]
    first, live = (release.version for release in released_site.releases)
    assert scores(released_site, rows, version=live) == scores(released_site, rows)
    assert scores(released_site, rows, version=first) != scores(released_site, rows)
    with pytest.raises(RefusedError, match="There is no model"):
        scores(released_site, rows, version="../registry")


def test_an_id_stays_text_in_a_spreadsheet(released_site):
    row = logged_rows(released_site)[0]
    rows = [row | {"listing_id": listing} for listing in ("=1+1", "@x", "-12", "007")]
    assert [found["listing"] for found in scores(released_site, rows)] == [
        "'=1+1",
        "'@x",
        "-12",
        "007",
    ]


def test_a_bad_value_or_an_absent_feature_is_refused_by_name(released_site):
    row = logged_rows(released_site)[0]
    with pytest.raises(RefusedError, match="price is 'cheap' in row 2"):
        scores(released_site, [row, row | {"price": "cheap"}])
    with pytest.raises(RefusedError, match="an id with all its digits"):
        scores(released_site, [row | {"search_id": "1.23457E+11"}])
    del row["rating"]
    with pytest.raises(RefusedError, match='no column "rating"'):
        scores(released_site, [row])
