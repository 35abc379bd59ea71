import shlex
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.proto.snapshot_pb2 import Snapshot
from rankloop_core.rows import Rows
from rankloop_core.store import layout
from rankloop_deploy.batch import java_scorer
from rankloop_tasks.commands.publish import publish
from tests.support.decisions import accept
from tests.support.events import events_layout
from tests.support.logs import as_csv

LISTINGS = [
    {"listing_id": "7", "latitude": 38.7, "longitude": -9.1, "city": "Lisbon", "price": "$1,200.50"}
    | {"zip": "01234", "beds": 2, "unavailable": "2026-03-09 2026-03-02..2026-03-04"},
    {"listing_id": "007", "latitude": 35, "longitude": 135.7, "city": "Kyoto", "price": ""}
    | {"zip": "6008", "beds": 1, "unavailable": ""},
]


def published(site, rows=LISTINGS, path=None):
    if path is None:
        path = site.folder / "listings.csv"
        path.write_text(as_csv(rows))
    version = publish(site.store, site.config, path).version
    assert site.pointer.snapshot.version == version
    return Snapshot.FromString(site.store.read(layout.SNAPSHOT(version=version)).data)


def spans(snapshot):
    days = np.frombuffer(snapshot.unavailable.spans, "<i4").astype("datetime64[D]")
    return np.frombuffer(snapshot.unavailable.counts, "<i4").tolist(), [
        d.day for d in days.tolist()
    ]


def test_a_snapshot_has_every_column_with_numbers_made_plain_and_ids_left_alone(site):
    snapshot = published(site)
    found = {
        column.name: (column.numeric, list(column.values.names)) for column in snapshot.columns
    }
    assert snapshot.listings == ["007", "7"]
    assert found["price"] == (True, ["1200.5"])
    assert found["beds"] == (True, ["1", "2"])
    assert found["zip"] == (False, ["6008", "01234"])
    assert (snapshot.capacity, snapshot.formula) == ("", b"")
    assert spans(snapshot) == ([0, 2], [2, 4, 9, 9])


def test_the_same_listings_in_any_order_are_the_same_snapshot(site):
    first, revision = published(site), site.pointer.revision
    assert published(site, LISTINGS[::-1]) == first
    assert site.pointer.revision == revision


def test_nights_may_be_spelt_as_exporters_write_dates(site):
    spellings = [
        "04.03.2026 2026/03/09",
        "20260304,20260309",
        "[datetime.date(2026, 3, 4), datetime.date(2026, 3, 9)]",
        "[Timestamp('2026-03-04 00:00:00'), Timestamp('2026-03-09 00:00:00')]",
        "[1772582400000,1773014400000]",
        '{"2026-03-04 00:00:00+01","2026-03-09 00:00:00+01",NULL}',
        "WrappedArray(2026-03-04, 2026-03-09)",
    ]
    rows = [LISTINGS[0] | {"listing_id": at, "unavailable": s} for at, s in enumerate(spellings)]
    assert spans(published(site, rows)) == ([2] * len(rows), [4, 4, 9, 9] * len(rows))


@pytest.mark.parametrize("mark", ".,")
def test_a_column_of_numbers_that_is_no_feature_can_be_filtered_by_range(site, mark):
    site.configure(logs={"decimal_mark": mark}, features={"numeric": ["tags[3]"], "static": []})
    texts = {"fee": ("12.50", "7.25"), "mean": ("4.33333333", "5"), "version": ("2.1", "2.10")}
    rows = [
        {"listing_id": at, "latitude": 1, "longitude": 1, "city": "Kyoto", "tags": "3,17"}
        | {name: pair[at].replace(".", mark) for name, pair in texts.items()}
        for at in (0, 1)
    ]
    found = {c.name: list(c.values.names) for c in published(site, rows).columns if c.numeric}
    assert (found["fee"], found["mean"]) == (["12.5", "7.25"], ["4.33333333", "5"])
    assert not {"version", "tags"} & set(found)


def test_nights_may_be_a_list_of_dates(site):
    nights = [[date(2026, 3, 9), date(2026, 3, 2)], []]
    table = (
        pa.Table.from_pylist(LISTINGS)
        .drop_columns("unavailable")
        .append_column("unavailable", [nights])
    )
    pq.write_table(table, site.folder / "listings.parquet")
    assert spans(published(site, path=site.folder / "listings.parquet")) == ([0, 2], [2, 2, 9, 9])


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"listing_id": "7"}, "listing_id is '7' in row 2 .* an id of its own"),
        ({"latitude": 135.7}, "latitude is '135.7' in row 2"),
        ({"longitude": ""}, "longitude is missing in row 2"),
        ({"price": "cheap"}, "price is 'cheap' in row 2"),
        ({"unavailable": "14/03/2026"}, "must be nights such as .* logs.time_format"),
        ({"unavailable": "[2026-03-04,2026-03-07)"}, "must be nights such as"),
        ({"unavailable": '[["2026-03-04", "2026-03-07"]]'}, "must be nights such as"),
        ({"unavailable": "[1772578800000]"}, "must be nights such as"),  # midnight in Paris
        ({"unavailable": "2026-02-30"}, "must be nights such as"),
        ({"unavailable": "2026-03-04..2026-03-01"}, "must be nights such as"),
    ],
)
def test_an_unusable_row_refuses_the_table_and_hosts_keep_their_snapshot(site, fault, complaint):
    version = published(site).version
    with pytest.raises(RefusedError, match=complaint):
        published(site, [LISTINGS[0], LISTINGS[1] | fault])
    assert site.pointer.snapshot.version == version


def test_java_scores_the_formula_as_it_is_written(site):
    terms = {
        "price": -0.01,
        "rating": {"weight": 2, "missing": 4},
        "reviews": {"weight": 3, "log": True},
    }
    site.configure(formula=terms)
    values = {"price": [100, 50], "rating": [5, np.nan], "reviews": [np.e - 1, 0]}
    rows = Rows(np.array([2]), {name: np.array(each, np.float32) for name, each in values.items()})
    with java_scorer(published(site).formula) as score:
        assert score(rows) == pytest.approx([-1 + 10 + 3, -0.5 + 8], abs=1e-5)


def priced(factor, beds=2):
    return [
        LISTINGS[0] | {"listing_id": at, "price": (50 + at) * factor, "beds": beds}
        for at in range(12)
    ]


def refusal(site, rows):
    before = site.pointer
    with pytest.raises(RefusedError) as refused:
        published(site, rows)
    assert (refused.value.code, site.pointer) == ("snapshot_changed", before)
    return str(refused.value)


def accept_as_told(site, message, *more):
    options = message.partition("If it is real: rankloop accept ")[2].partition(" --reason")[0]
    assert accept(site, *shlex.split(options), *more).exit_code == 0


def test_prices_in_cents_are_refused_until_that_one_change_is_accepted(site):
    published(site, priced(1))
    message = refusal(site, priced(100))
    assert "price is 100 times what it was for 12 of 12 listings" in message
    accept_as_told(site, message)
    accept_as_told(site, message, "--undo")
    accept_as_told(site, refusal(site, priced(100)))
    published(site, priced(101))  # exported again meanwhile

    accept_as_told(site, refusal(site, priced(1)))
    published(site, priced(1))
    accept_as_told(site, refusal(site, priced(100)))
    refusal(site, priced(1000))


def test_an_acceptance_lets_through_neither_another_column_nor_what_was_meant_for_the_logs(site):
    published(site, priced(1))
    message = refusal(site, priced(100, beds=20))
    accept(site, "--feature", "price", "--since", "2020-03-04")
    assert refusal(site, priced(100, beds=20)) == message
    accept_as_told(site, message)
    left = refusal(site, priced(100, beds=20))
    assert ("--feature beds" in left, "--feature price" in left) == (False, True)


def test_a_volatile_column_may_jump_though_it_is_no_feature(site):
    published(events_layout(site), priced(1))
    assert "--feature beds" in refusal(site, priced(1, beds=20))
    site.configure(checks={"volatile": ["beds"]})
    published(site, priced(1, beds=20))


def test_a_live_snapshot_that_is_gone_can_be_replaced(site):
    site.store.delete(layout.SNAPSHOT(version=published(site, priced(1)).version))
    published(site, priced(2))
