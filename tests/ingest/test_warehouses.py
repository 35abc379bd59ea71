"""Logs in Delta, Iceberg and PostgreSQL tables."""

import json
import logging
import os
import shutil
import socket
import struct
import sys
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankloop_core.config.logs import Notation
from rankloop_core.errors import RankloopError, RefusedError, UsageError
from rankloop_core.records.runs import current_run
from rankloop_ingest.guesses import sample
from rankloop_ingest.guesses.reading import Request
from rankloop_ingest.logs.health import log_health
from rankloop_ingest.sources.warehouse.time_filter import TimeFilter, days_between
from rankloop_tasks.commands.init import init
from rankloop_tasks.commands.plans import plan
from tests.support.logs import extracted, impressions, many, plain_layout, row, stored_table, write
from tests.support.servers import free_ports
from tests.support.site import march
from tests.support.warehouses import PASSWORD, Delta, Iceberg

every_kind = pytest.mark.parametrize("warehouse", ["delta", "iceberg", "postgresql"], indirect=True)
in_delta = pytest.mark.parametrize("warehouse", ["delta"], indirect=True)
in_a_lake = pytest.mark.parametrize("warehouse", ["delta", "iceberg"], indirect=True)


@pytest.fixture
def site(site):
    return plain_layout(site)


def at(day, hour=10):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=day - 1, hours=hour)


def day_of_logs(day, count=8):
    rows = many(count, f"{march(day)} 10:00:00")
    return pa.Table.from_pylist([each | {"time": at(day)} for each in rows])


def load(site, warehouse, days):
    for day in days:
        site.configure(logs={"path": warehouse.write("shown", day_of_logs(day))})


def rows_by_day(site, day=5):
    parts = current_run(site.store, march(day)).partitions
    return {part.day.day: part.rows for part in parts}


def days_fetched(caplog):
    days = [int(m.rpartition("-")[2]) for m in caplog.messages if m.startswith("Reading shown:")]
    caplog.clear()
    return sorted(days)


@every_kind
def test_a_run_follows_appends_deletes_and_updates_and_records_the_version(site, warehouse, caplog):
    caplog.set_level(logging.INFO)
    load(site, warehouse, [1, 2, 3, 4])
    first = extracted(site, 4)
    assert (first.rows, first.changed, days_fetched(caplog)) == (32, (), [1, 2, 3, 4])
    assert current_run(site.store, march(4)).tables == first.tables
    assert (extracted(site, 4).run, "Fetching" in caplog.text) == (first.run, False)

    load(site, warehouse, [5])
    second = extracted(site)
    assert ("Fetching 1 day " in caplog.text, days_fetched(caplog)) == (True, [5])
    assert second.tables["logs.path"] != first.tables["logs.path"]

    warehouse.delete("shown", "search = '2026-03-02/1' OR search LIKE '2026-03-01%'")
    warehouse.delete("shown", "search = '2026-03-03/0' AND position = 1")
    warehouse.write("shown", pa.Table.from_pylist([day_of_logs(3).to_pylist()[0] | {"price": 7.0}]))
    third = extracted(site)
    assert rows_by_day(site) == {2: 4, 3: 8, 4: 8, 5: 8}
    assert [found["day"] for found in impressions(site) if found["price"] == 7] == [3]
    assert third.changed == ("shown:2026-03-01", "shown:2026-03-02", "shown:2026-03-03")
    assert (third.gone, third.unread) == ((), ())
    assert "Changed since a run used them: shown:2026-03-01" in str(third)


@every_kind
def test_a_compaction_changes_nothing(site, warehouse, caplog):
    load(site, warehouse, [1, 2, 3])
    before = extracted(site)
    warehouse.compact("shown")
    caplog.set_level(logging.INFO)
    after = extracted(site)
    assert (after.run, after.changed, days_fetched(caplog)) == (before.run, (), [])


@in_a_lake
def test_files_of_days_that_are_not_needed_are_never_opened(site, warehouse):
    load(site, warehouse, [-40, 30])
    for file in Path(site.config.logs.path).rglob("*.parquet"):
        file.write_bytes(b"damaged")
    load(site, warehouse, [2])
    assert extracted(site).rows == 8
    with pytest.raises(RankloopError, match="shown") as raised:
        extracted(site, 30)
    assert raised.value.code in ("source_down", "unreadable_table")
    assert extracted(site).rows == 8


@in_delta
def test_a_run_of_other_days_leaves_these_as_they_are(site, warehouse, caplog):
    load(site, warehouse, [2, 20])
    first = extracted(site)
    assert extracted(site, 20).rows == 8
    caplog.set_level(logging.INFO)
    assert (extracted(site), "Fetching" in caplog.text) == (first, False)


AUCKLAND = timezone(timedelta(hours=13))
SPELLINGS = {
    "zoned": lambda time: time,
    "naive": lambda time: time.replace(tzinfo=None),
    "seconds": lambda time: int(time.timestamp()),
    "milliseconds": lambda time: int(time.timestamp()) * 1000,
    "float": lambda time: time.timestamp(),
    "offset": lambda time: time.astimezone(AUCKLAND).isoformat(),
    "words": lambda time: f"{time:%d %b %Y %H:%M}",
}


@every_kind
def test_a_row_belongs_to_its_utc_day_however_its_time_is_stored(site, warehouse):
    times = [at(-9), at(1, 0), at(5, 23.5), at(40)]
    for name, spelt in SPELLINGS.items():
        rows = [row(f"s{n}", time=spelt(time)) for n, time in enumerate(times)]
        site.configure(logs={"path": warehouse.write(name, pa.Table.from_pylist(rows))})
        extracted(site)
        found = [each["_rl_time"].replace(tzinfo=UTC) for each in impressions(site)]
        assert found == times[1:3], name


@given(
    st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(sorted(set(SPELLINGS) - {"words"})),
)
def test_no_filter_and_no_bound_loses_a_row_of_its_day(time, name):
    value = SPELLINGS[name](time)
    only = TimeFilter.of(pa.field("time", pa.scalar(value).type), [time.date()])
    assert any(low <= value < high for low, high in only.ranges)
    first, last = days_between(value, value)
    assert first <= time.date() <= last


@in_delta
def test_times_that_could_be_misread_are_refused_until_their_format_is_given(site, warehouse):
    path = warehouse.write("shown", pa.Table.from_pylist(many(8, "03/02/2026 10:00")))
    site.configure(logs={"path": path})
    with pytest.raises(RefusedError, match="'03/02/2026 10:00', which cannot be read"):
        extracted(site)
    site.configure(logs={"time_format": "%m/%d/%Y %H:%M"})
    extracted(site)
    assert rows_by_day(site) == {2: 8}


@in_a_lake
def test_a_new_column_is_missing_before_it_came_and_a_lost_one_is_named(site, warehouse):
    load(site, warehouse, [1])
    extracted(site)
    warehouse.write("shown", day_of_logs(2).append_column("stars", pa.array([4.5] * 8)))
    site.configure(features={"numeric": ["price", "stars"]})
    extracted(site)
    assert {(each["day"], each["stars"]) for each in impressions(site)} == {(1, None), (2, 4.5)}
    for role in ("time", "listing"):
        site.configure(logs={"columns": {"time": "time", role: f"{role}s"}})
        with pytest.raises(RefusedError, match=f'no column "{role}s". Is it "{role}"'):
            extracted(site)


def inline_deletion_vector(places):
    """As the Delta protocol lays it out: a magic number and a 64-bit Roaring bitmap, in Z85."""
    from pyroaring import BitMap64

    data = struct.pack("<i", 1681511377) + BitMap64(places).serialize()
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    text = "".join(digits[word // 85**n % 85] for (word,) in words for n in range(4, -1, -1))
    sizes = {"sizeInBytes": len(data), "cardinality": len(places)}
    return {"storageType": "i", "pathOrInlineDv": text, **sizes}


@in_delta
def test_a_deletion_vector_takes_rows_out_of_a_file_that_stays(site, warehouse):
    settings = {"delta.enableDeletionVectors": "true"}
    path = warehouse.write("shown", day_of_logs(2), configuration=settings)
    site.configure(logs={"path": path})
    extracted(site)
    log = Path(path, "_delta_log")
    actions = map(json.loads, (log / f"{0:020}.json").read_text().splitlines())
    (add,) = (action["add"] for action in actions if "add" in action)
    commit = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": inline_deletion_vector([1, 7])}},
    ]
    (log / f"{1:020}.json").write_text("\n".join(map(json.dumps, commit)))
    assert extracted(site).tables == {"logs.path": "1"}
    assert [each["listing"] for each in impressions(site)] == ["l0", "l2", "l3", "l4", "l5", "l6"]


@in_delta
def test_mapped_nested_and_partition_columns_are_read_by_their_names(site, warehouse):
    rows = [each | {"item": {"stars": 4.5}} for each in day_of_logs(2).to_pylist()]
    settings = {"configuration": {"delta.columnMapping.mode": "name"}, "partition_by": ["room"]}
    from deltalake import write_deltalake

    write_deltalake(path := f"{warehouse.folder}/shown", pa.Table.from_pylist(rows), **settings)
    site.configure(logs={"path": path}, features={"numeric": ["item.stars"]})
    extracted(site)
    assert {(each["room"], each["item.stars"]) for each in impressions(site)} == {("loft", 4.5)}


@pytest.mark.parametrize("warehouse", ["iceberg"], indirect=True)
def test_an_iceberg_table_is_found_in_its_catalog_or_by_a_metadata_file(site, warehouse):
    load(site, warehouse, [1])
    folder, pinned = site.config.logs.path, warehouse.table("shown").metadata_location
    load(site, warehouse, [2])
    site.configure(logs={"path": pinned.removeprefix("file://")})
    assert extracted(site).rows == 8

    # A writer that lost a race leaves a file with the winner's number.
    newest = Path(warehouse.table("shown").metadata_location.removeprefix("file://"))
    rival = newest.with_name(newest.name.replace("-", "-0", 1))
    shutil.copy(pinned.removeprefix("file://"), rival)
    site.configure(logs={"path": str(folder)})
    with pytest.raises(RefusedError, match="Name the table in its catalog"):
        extracted(site)

    site.configure(logs={"path": "iceberg://lake/shop.shown"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYICEBERG_CATALOG__LAKE__URI", warehouse.uri)
        from pyiceberg.utils.config import Config

        patch.setattr("pyiceberg.catalog._ENV_CONFIG", Config())  # read once, on import
        snapshot = warehouse.table("shown").current_snapshot().snapshot_id
        found = extracted(site)
        assert (found.rows, found.tables) == (16, {"logs.path": str(snapshot)})
        warehouse.catalog.drop_table("shop.shown")
        with pytest.raises(RefusedError, match=r"no table at iceberg://lake/shop\.shown"):
            extracted(site)

    rival.unlink()
    load(site, warehouse, [3])  # a new table among the old one's files
    with pytest.raises(RefusedError, match="Name the table in its catalog"):
        extracted(site)


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_a_table_on_s3_is_reached_as_the_store_is(site, s3_location, kind, tmp_path, monkeypatch):
    endpoint = os.environ["AWS_ENDPOINT_URL"]
    if kind == "delta":
        warehouse = Delta(s3_location, {"AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"})
    else:
        settings = {"s3.endpoint": endpoint, "s3.region": "us-east-1"}
        warehouse = Iceberg(tmp_path, s3_location, **settings)
    load(site, warehouse, [1, 2])
    monkeypatch.setenv("AWS_SESSION_TOKEN", "")  # as an Airflow connection leaves it
    assert extracted(site).rows == 16


@pytest.mark.parametrize("warehouse", ["postgresql"], indirect=True)
def test_a_query_gives_postgresqls_own_types_as_they_print_and_cannot_write(site, warehouse):
    load(site, warehouse, [2])
    own = warehouse.schema
    warehouse.execute(f"CREATE TYPE {own}.room AS ENUM ('loft')", f"CREATE SEQUENCE {own}.counter")
    query = f"""SELECT md5(search)::uuid AS search, time, listing, booked > 0 AS booked, clicked,
        position, price::numeric(8, 2), room::{own}.room, '10.0.0.1'::inet AS "Came From",
        time - time AS took, '{{"a": 1}}'::jsonb AS more, 'infinity'::timestamp AS until,
        ARRAY[1.5, 2]::numeric[] AS sizes FROM {own}.shown WHERE room LIKE 'l%'; -- no bots\n"""
    site.configure(logs={"path": warehouse.address, "query": query})
    extracted(site)
    first = min(impressions(site), key=lambda each: each["listing"])
    assert (len(first["search"]), first["_rl_grade"], first["price"]) == (36, 5, 100.5)
    assert (first["room"], first["came_from"]) == ("loft", "10.0.0.1/32")
    assert (first["took"], first["more"]) == ("00:00:00", '{"a": 1}')
    assert [float(size) for size in json.loads(first["sizes"])] == [1.5, 2]

    site.configure(logs={"query": f"SELECT * FROM {own}.shown WHERE position < 3"})
    assert extracted(site).rows == 4
    site.configure(logs={"query": f"SELECT *, nextval('{own}.counter') FROM {own}.shown"})
    with pytest.raises(RefusedError, match="read-only transaction"):
        extracted(site)


@pytest.mark.parametrize("warehouse", ["postgresql"], indirect=True)
def test_each_failure_of_a_database_is_named_and_loses_nothing(
    site, warehouse, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    load(site, warehouse, [1, 2])
    sound, before = str(site.config.logs.path), extracted(site)
    stored = site.stored_files()
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        elsewhere = "postgresql://shop@127.0.0.1:{}/shop/shown".format
        for path, password, code, cause in [
            (f"{sound}s", PASSWORD, "missing_table", 'shows?n?s" does not exist'),
            (sound, "not-the-password", "source_down", "password authentication failed"),
            (elsewhere(*free_ports(1)), PASSWORD, "source_down", "Connection refused"),
            (elsewhere(silent.getsockname()[1]), PASSWORD, "source_down", "timeout expired"),
        ]:
            monkeypatch.setenv("PGPASSWORD", password)
            site.configure(logs={"path": path})
            with pytest.raises(RankloopError, match=cause) as raised:
                extracted(site)
            assert raised.value.code == code
            assert password not in json.dumps(raised.value.to_json())
    assert site.stored_files() == stored
    site.configure(logs={"path": sound})
    assert extracted(site).run == before.run
    everything = b"".join(site.store.read(key).data for key in stored) + caplog.text.encode()
    assert PASSWORD.encode() not in everything


@pytest.mark.parametrize(
    "path",
    [
        "postgresql://ada:hunter2@db/shop/shown",
        "postgres://ada@corp:hunter2/x@db/shop/shown",
        "postgresql://db/shop/shown?sslmode=require&password=hunter2",
        "host=db password=hunter2",
        "mysql://ada:hunter2@db/shop",
    ],
)
def test_a_password_in_the_config_is_refused_and_not_repeated(site, path):
    site.configure(logs={"path": path})
    with pytest.raises(UsageError, match="must not hold a password") as raised:
        site.config  # noqa: B018
    assert "hunter2" not in str(raised.value)


@in_delta
def test_a_lost_table_and_a_missing_extra_are_named(site, warehouse, monkeypatch):
    load(site, warehouse, [1])
    before, path = extracted(site), Path(site.config.logs.path)
    path.rename(moved := path.with_name("moved"))
    with pytest.raises(RankloopError, match="shown does not exist"):
        extracted(site)
    moved.rename(path)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "deltalake", None)
        patch.delitem(sys.modules, "rankloop_ingest.sources.warehouse.delta")
        with pytest.raises(UsageError, match='with its "delta" extra'):
            extracted(site)
    assert extracted(site) == before


@in_delta
def test_listings_keep_each_version_once_as_their_table_changes(site, warehouse):
    def version(day, stars):
        return pa.table({"id": ["a"], "since": [at(day, 1)], "stars": [stars]})

    write(site, [row(f"s{day}", time=f"{march(day)} 10:00:00") for day in (2, 4)])
    listings = {"path": warehouse.write("homes", version(1, 3.0)), "listing": "id", "time": "since"}
    site.configure(logs={"listings": listings}, features={"numeric": ["stars"]})
    extracted(site)
    warehouse.write("homes", version(3, 4.0))
    extracted(site)
    warehouse.delete("homes", "stars = 3")
    assert set(extracted(site).tables) == {"logs.listings.path"}
    assert [each["stars"] for each in impressions(site)] == [3, 4]
    kept = [key for key in site.stored_files() if "/listings/" in key and key.endswith(".parquet")]
    assert sum(len(stored_table(site, key)) for key in kept) == 2


@every_kind
def test_doctor_tries_the_newest_day_and_the_dags_plan_reads_the_table(site, warehouse):
    texts = [many(8, f"{march(day)}T10:00:00Z") for day in (1, 3)]
    site.configure(
        logs={"path": warehouse.write("shown", pa.Table.from_pylist(texts[0] + texts[1]))}
    )
    found, warnings = log_health(site.config, march(4))
    assert ("8 rows up to 2026-03-03" in found, warnings) == (True, [])
    assert plan(site.store, site.config, march(5), "files", 2).batches == ()
    assert len(plan(site.store, site.config, march(5), "days", 4).batches) == 2


def initialised(site, path, **options):
    request = Request(path, site.config_file, {}, Notation(), **options)
    return init(request, ask=lambda question, *_: pytest.fail(question))


def simulated_logs(site):
    return pa.concat_tables(pyarrow.csv.read_csv(site.log(day, searches=60)) for day in (1, 2, 3))


@in_delta
def test_init_tells_the_tables_in_a_lakes_folder_apart(site, warehouse, monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 2000)  # so that it samples the logs by their days
    rows = simulated_logs(site)
    keys = ["search_id", "shown_at", "listing_id"]
    warehouse.write("impressions", rows.drop_columns("booked"))
    Iceberg(warehouse.folder).write("orders", rows.filter(pc.field("booked")).select(keys))
    found = initialised(site, warehouse.folder)
    paths = {name: Path(path).name for name, path in found.tables.items()}
    assert (paths, found.day) == ({"logs": "impressions", "bookings": "orders"}, march(3))
    assert extracted(site, 3).rows == len(rows)


@pytest.mark.parametrize("warehouse", ["postgresql"], indirect=True)
def test_init_takes_a_query_and_repeats_no_password(site, warehouse):
    warehouse.write("shown", simulated_logs(site))
    query = f"SELECT * FROM {warehouse.schema}.shown\nWHERE listing_id::text <> 'test'"
    assert "price" in initialised(site, warehouse.address, query=query).numeric
    assert (site.config.logs.path, site.config.logs.query) == (warehouse.address, query)
    with pytest.raises(UsageError, match="must not hold a password") as raised:
        initialised(site, warehouse.address.replace("@", ":hunter2@"), query=query)
    assert "hunter2" not in str(raised.value)
