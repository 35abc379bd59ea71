"""`erase` on events: hosts' files, other formats, kills, races, and a bucket with versions."""

import gzip
import json
import uuid
from datetime import UTC, datetime
from itertools import count

import boto3
import pytest

import rankloop
from rankloop_core.records.erasures import read_erasures
from rankloop_core.records.runs import current_run
from rankloop_core.store import layout
from rankloop_core.store.folder import FolderStore
from rankloop_ingest.sieve import Sieve
from rankloop_ingest.sources import pieces
from rankloop_model.signals.rate_tables import rates_of
from rankloop_tasks.commands.erase import erase
from rankloop_tasks.commands.prune import prune
from rankloop_tasks.stages.rates import publish_tables
from tests.support.events import booking, cancellation, click, event, events_layout, search, ship
from tests.support.faults import FaultyStore, Killed
from tests.support.logs import extracted, impressions
from tests.support.servers import free_ports
from tests.support.site import march
from tests.support.traces import folders_of, traces

pytestmark = pytest.mark.slow

ADA = "ada-4711"
MARKS = ADA, "hers", "her-click", "her-order", "her-refund"
HIS = [search("his", 2), click("his-click", 2, "his", "b")]


@pytest.fixture
def site(site):
    events_layout(site).configure(logs={"path": None})
    return site


def with_ada(site):
    """Her cancellation names only her booking, which names only her search."""
    ship(site, 2, cancellation("her-refund", 9, "her-order"))
    ship(site, 3, booking("her-order", 3, "a", guest="", search="hers"), HIS[1])
    key = ship(site, 4, search("hers", 2, guest=ADA), HIS[0], click("her-click", 2, "hers", "a"))
    extracted(site, 9)
    return key


def erase_ada(site, store=None):
    return erase(store or site.store, site.config, [ADA], "She asked", "test")


def left_of(site):
    return traces(site.folder / "store", *MARKS)


def only_his_is_used(site):
    assert extracted(site, 9).unread == ()
    rows = [(row["_rl_search"], row["_rl_grade"]) for row in impressions(site, 9)]
    return rows == [("his", 0), ("his", 1)]


def test_her_events_go_and_the_others_stay_as_they_were_spelt(site, monkeypatch):
    monkeypatch.setattr("rankloop_core.store.folder._DRAFT_SECONDS", 0)  # its writer is dead
    key = with_ada(site)
    nothing_found = event("hers-too", 5, 10, ADA, search={})
    indented = json.dumps(json.loads(search("hers", 2, guest=ADA)), indent=2)
    ship(site, 5, nothing_found, indented, search("hers", 2, guest=ADA)[:-30])
    (site.folder / "store/events" / f".{uuid.uuid4()}.tmp").write_text(nothing_found)
    done = erase_ada(site)
    assert (done.events, done.rows, left_of(site)) == (7, 5, set())
    assert gzip.decompress(site.store.read(key).data).decode() == f"{HIS[0]}\n"
    assert only_his_is_used(site)


def test_a_spool_that_ships_late_is_cleaned_by_the_next_extract(site):
    with_ada(site)
    ship(site, 4, click("her-click-2", 4, "hers-2", "a"))
    erase_ada(site)
    extracted(site, 9)
    assert {"events", "extracted", "actions", "quarantine"} == folders_of(left_of(site))
    ship(site, 1, search("hers-2", 4, guest=ADA), click("her-click-3", 4, "hers", "b"))
    assert only_his_is_used(site)
    assert left_of(site) == set()
    settled = extracted(site, 9)
    before = site.stored_files()
    assert (extracted(site, 9), site.stored_files()) == (settled, before)


def test_when_she_goes_on_searching_a_run_cleans_only_the_new_days(site, monkeypatch):
    with_ada(site)
    erase_ada(site)
    extracted(site, 9)
    hers = click("her-click-2", 20, "hers-2", "a"), search("hers-2", 20, guest=ADA)
    ship(site, 20, *hers, search("his-2", 20), click("his-2-click", 20, "his-2", "a"))
    walked = []

    def noting(walk):
        return lambda store, prefix, *more: walked.append(prefix) or walk(store, prefix, *more)

    for name in ("entries", "purge"):
        monkeypatch.setattr(FolderStore, name, noting(getattr(FolderStore, name)))

    summary = extracted(site, 21)

    assert (summary.searches, summary.orphaned, left_of(site)) == (1, 0, set())
    ours = {each for each in walked if each.partition("/")[0] in layout.FOLDERS - {"events"}}
    assert {each for each in ours if "day=2026-03-2" not in each} == {"extracted/inbox/"}


def test_a_file_that_comes_to_a_folder_which_runs_no_longer_list_is_cleaned_by_prune(site):
    for day in range(1, 32):
        ship(site, day, HIS[1])
    site.store.create("events/day=2026-01-01/his.jsonl.gz", gzip.compress(HIS[1].encode()))
    erase_ada(site)
    late = gzip.compress(search("hers", 2, guest=ADA).encode())
    site.store.create("events/day=2026-01-01/late.jsonl.gz", late)
    prune(site.store, site.config, datetime.now(UTC))
    assert left_of(site) == set()


def test_erase_ends_though_hosts_go_on_shipping_her_searches(site, monkeypatch):
    with_ada(site)
    record, shipped = Sieve.record, []

    def beside_a_host(*arguments, **options):
        shipped.append(ship(site, 4, search(f"hers-{len(shipped)}", 4, guest=ADA)))
        assert len(shipped) < 20
        return record(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Sieve, "record", beside_a_host)
        erase_ada(site)
    assert left_of(site) == set(shipped)
    assert (only_his_is_used(site), left_of(site)) == (True, set())


def test_after_a_kill_at_any_write_the_same_call_finishes_the_work(site):
    with_ada(site)
    for at in count(1):
        copy = site.copy(site.folder.with_name(f"killed-{at}"))
        try:
            erase_ada(copy, FaultyStore(copy.store, at, Killed(), lands=True))
        except Killed:
            if at % 5 == 0:  # the daily run may come first
                assert only_his_is_used(copy)
            erase_ada(copy)
        else:
            break
        assert (left_of(copy), read_erasures(copy.store).unfinished) == (set(), []), at
        assert at % 5 != 2 or only_his_is_used(copy), at
    assert at > 15


def test_a_redis_that_is_down_leaves_the_erasure_unfinished_and_status_says_so(site, monkeypatch):
    with_ada(site)
    monkeypatch.setenv("RANKLOOP_REDIS", f"redis://:hunter2@127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(rankloop.RankloopError, match="Redis failed") as raised:
        erase_ada(site)
    assert ("hunter2" in str(raised.value), left_of(site)) == (False, set())
    assert "has not finished" in str(rankloop.open(site.config_file).status())


def test_an_extract_that_is_reading_meanwhile_does_not_bring_her_back(site, monkeypatch):
    ship(site, 2, *HIS)
    extracted(site, 9)
    ship(site, 2, search("hers", 2, guest=ADA))
    writer = pieces.parquet_writer

    def slow(*arguments):
        monkeypatch.setattr(pieces, "parquet_writer", writer)
        erase_ada(site)
        return writer(*arguments)

    monkeypatch.setattr(pieces, "parquet_writer", slow)
    with pytest.raises(rankloop.RankloopError, match="erased meanwhile"):
        rankloop.open(site.config_file).stages.extract(march(9))
    assert left_of(site) == set()
    assert only_his_is_used(site)


def test_what_metaranks_events_say_of_her_and_of_her_searches_goes(site):
    def line(kind, id_, user, **more):
        return json.dumps(
            {"event": kind, "id": id_, "timestamp": 1772445600000, "user": user} | more
        )

    def of(user, ranking):
        fields = {"fields": [{"name": "city", "value": f"{ranking}-city"}]}
        items = [{"id": "a", "fields": [{"name": "price", "value": 1}]}]
        return [
            line("user", "u", user, **fields),
            line("ranking", ranking, user, items=items, **fields),
        ]

    site.configure(logs={"format": "metarank", "path": "logs"})
    (site.folder / "logs/all.jsonl").write_text("\n".join(of(ADA, "hers") + of("g", "his")))
    extracted(site, 9)
    assert (erase_ada(site).rows, left_of(site)) == (3, set())
    site.configure(logs={"drop": ["unused"]})  # so that the file is read again
    assert (extracted(site, 9).searches, left_of(site)) == (1, set())


def test_her_ubi_query_goes_though_it_found_nothing_and_his_stays(site):
    def query(guest, text, *hits):
        said = {"query_id": f"{text}-id", "client_id": guest, "user_query": text}
        return json.dumps(said | {"timestamp": "2026-03-02T10:00Z", "query_response_hit_ids": hits})

    site.configure(logs={"format": "ubi", "path": "logs"})
    lines = query(ADA, "hers"), query("g", "his-typo"), query("g", "his", "a", "b")
    (site.folder / "logs/all.jsonl").write_text("\n".join(lines))
    extracted(site, 9)
    assert (erase_ada(site).found, left_of(site)) == (1, set())
    assert traces(site.folder / "store", "his-typo")


def test_her_booking_leaves_the_earlier_search_of_another_id_that_it_labelled(site):
    ship(site, 2, search("his", 2))
    ship(site, 4, booking("her-order", 4, "a", guest=ADA, search="his"))
    extracted(site, 9)
    assert "impressions" in folders_of(left_of(site))
    erase_ada(site)
    assert left_of(site) == set()
    assert extracted(site, 9).searches == 1


def test_a_table_of_rates_by_guest_expires_with_her_logs_or_erase_could_not_find_it(site):
    rate = {"name": "own", "event": "click", "by": ["guest"], "days": 2}
    events_layout(site, train_days=1, label_wait_days=0).configure(
        logs={"path": None}, features={"rates": [rate]}, retention={"log_days": 10}
    )
    for day, guest in (2, ADA), (20, "his"):
        ship(site, day, search(f"s{day}", day, guest=guest), click(f"c{day}", day, f"s{day}", "a"))
        extracted(site, day)
        run = current_run(site.store, march(day))
        publish_tables(site.store, run, rates_of(run.recipe))
    assert any(map(layout.RATE_TABLE.parse, left_of(site)))
    prune(site.store, site.config, datetime(2026, 3, 21, tzinfo=UTC))
    assert left_of(site) == set()
    assert any(map(layout.RATE_TABLE.parse, traces(site.folder / "store", "his")))


def test_a_bucket_keeps_no_older_version_of_her_data_and_all_of_the_pointers(site, s3_location):
    s3, bucket = boto3.client("s3"), f"versioned-{uuid.uuid4().hex}"
    s3.create_bucket(Bucket=bucket)
    s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    site.configure(store=f"s3://{bucket}/ours")
    with_ada(site)
    site.store.delete(ship(site, 2, search("hers", 2, guest=ADA)))
    for key in ("ours/registry/log/kept.json", "theirs/events/kept.json") * 2:
        s3.put_object(Bucket=bucket, Key=key, Body=b"{}")

    erase_ada(site)

    for at, version in enumerate(s3.list_object_versions(Bucket=bucket)["Versions"]):
        if not version["Key"].endswith(layout.S3_PROBE()):
            (file := site.folder / "store" / str(at) / version["Key"]).parent.mkdir(parents=True)
            found = s3.get_object(Bucket=bucket, Key=version["Key"], VersionId=version["VersionId"])
            file.write_bytes(found["Body"].read())
    assert (left_of(site), len([*site.folder.rglob("kept.json")])) == (set(), 4)
    assert only_his_is_used(site)
