"""Experiments from their start to their end, on events written by hand."""

import gzip
from datetime import UTC, datetime, timedelta

import pytest

from rankloop_core.errors import RefusedError
from rankloop_core.records.pointer import Holdback
from rankloop_core.records.runs import current_run
from rankloop_deploy import registry
from rankloop_deploy.moves import update_pointer
from rankloop_ingest.sources.catalog_update import update_catalog
from rankloop_tasks.commands import experiment as control
from rankloop_tasks.commands.experiment import report
from rankloop_tasks.commands.prune import prune
from rankloop_tasks.commands.publish import publish
from rankloop_tasks.stages.extract import extract
from rankloop_tasks.stages.push import push
from rankloop_tasks.stages.rollout import take_readings
from tests.support.events import booking, click, events_layout, search, write_events
from tests.support.experiments import challenged, log_guests, run_on_trial
from tests.support.site import march

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def _challenged(two_releases, tmp_path_factory):
    return challenged(two_releases.copy(tmp_path_factory.mktemp("challenged") / "site"))


@pytest.fixture
def site(_challenged, tmp_path):
    return _challenged.copy(tmp_path / "site")


def decided(site):
    return control.decide(site.store, site.config, "test")


def pushed_again(site):
    return push(site.store, site.config, current_run(site.store, march(5)), "test")


def test_a_gated_candidate_is_a_challenger_first_and_is_promoted_on_its_result(site):
    live, challenger = site.pointer.live_version, site.pointer.experiment.challenger.version
    assert "others wait" in pushed_again(site).reason
    assert (decided(site).decision, site.pointer.live_version) == ("wait", live)

    log_guests(site, {"live": (1000, 300, 100, 0), "challenger": (1000, 450, 100, 0)})
    found = site.json("experiment", "report")
    assert (found["change"], found["guests"], found["winner"]) == (
        pytest.approx(0.5),
        2000,
        "challenger",
    )
    assert (decided(site).decision, site.pointer.live_version) == ("promote", challenger)
    assert [move.action for move in site.pointer.recent[-2:]] == ["start", "promote"]
    assert decided(site).decision == "wait"
    assert not report(site.store, site.config).running


@pytest.mark.parametrize(
    ("challenger", "reason"),
    [
        ((1000, 200, 100, 20), "The live model won"),
        ((1000, 0, 100, 0), "The live model won"),
        ((1000, 600, 70, 60), "guard on price"),
        ((1000, 900, 100, 400), "guard on cancellations"),
        ((600, 500, 100, 50), "sizes do not fit"),
    ],
)
def test_a_challenger_that_does_harm_is_withdrawn_and_does_not_return(site, challenger, reason):
    live = site.pointer.live_version
    log_guests(site, {"live": (1000, 400, 100, 40), "challenger": challenger})
    with pytest.raises(RefusedError, match="is not promoted"):
        control.stop(site.store, site.config, True, "by hand", "test")
    result = decided(site)
    assert (result.decision, result.live, reason in result.reason) == ("withdraw", live, True)
    assert "withdrawn" in pushed_again(site).reason


def test_cancellations_fail_their_guard_even_if_the_live_model_has_next_to_none(site):
    log_guests(site, {"live": (1000, 300, 100, 2), "challenger": (1000, 800, 100, 300)})
    assert "guard on cancellations" in decided(site).reason


def test_a_booking_that_names_only_its_search_counts_for_that_searchs_guest(site):
    log_guests(site, {"live": (100, 40, 100, 0), "challenger": (100, 0, 100, 0)})
    named = [booking(f"n{at}", 6, "a", guest="", search=f"challenger6-{at}") for at in range(50)]
    write_events(site, named, "named.jsonl")
    assert report(site.store, site.config).change == pytest.approx(0.25)


def test_there_is_no_result_while_a_file_of_the_experiments_days_cannot_be_read(site):
    log_guests(site, {"live": (100, 40, 100, 0), "challenger": (100, 40, 100, 0)})
    (site.folder / "logs" / "2026-03-06.jsonl").write_bytes(gzip.compress(bytes(999))[:15])
    with pytest.raises(RefusedError, match=r"2026-03-06\.jsonl.*would lack its rows"):
        report(site.store, site.config)


def test_a_later_day_that_is_still_being_written_holds_up_no_decision(site):
    log_guests(site, {"live": (1000, 400, 100, 0), "challenger": (1000, 200, 100, 0)})
    log_guests(site, {"live": (10, 4, 100, 0), "challenger": (10, 4, 100, 0)}, day=7)
    (site.folder / "logs" / "2026-03-07.jsonl").write_bytes(gzip.compress(bytes(999))[:15])
    extract(site.store, site.config, march(6))
    assert (report(site.store, site.config).guests, decided(site).decision) == (2000, "withdraw")


def test_a_run_whose_logs_are_refused_still_withdraws_a_challenger_that_does_harm(site):
    log_guests(site, {"live": (1000, 400, 100, 0), "challenger": (1000, 200, 100, 0)})
    (site.folder / "logs" / "2026-03-04.jsonl").write_bytes(gzip.compress(bytes(999))[:15])
    with pytest.raises(RefusedError, match="The run needs 2026-03-0"):
        site.run(6)
    assert site.pointer.recent[-1].action == "withdraw"


def test_prune_keeps_the_challenger_with_its_data(site):
    data = [partition.key for partition in current_run(site.store, march(5)).partitions]
    log_guests(site, {"live": (10, 4, 100, 0)})
    extract(site.store, site.config, march(6))
    pruned = prune(site.store, site.config, datetime.now(UTC) + timedelta(365))
    assert site.pointer.experiment.challenger.version not in pruned.models
    assert all(map(site.store.read, data))


def test_an_experiment_without_a_decision_ends_after_its_last_day(site):
    site.configure(experiment={"max_days": 2})
    even = {"live": (200, 60, 100, 0), "challenger": (200, 60, 100, 0)}
    log_guests(site, even)
    assert report(site.store, site.config).days_needed > 100
    assert decided(site).decision == "wait"
    log_guests(site, even, day=7)
    assert decided(site).decision == "withdraw"


def test_bookings_from_before_a_guest_entered_do_not_count(site):
    log_guests(site, {"live": (100, 50, 100, 0), "challenger": (100, 50, 100, 0)})
    early = [booking(f"e{at}", 6, "a", hour=9, guest=f"challenger6-{at}") for at in range(100)]
    write_events(site, early, "early.jsonl")
    assert report(site.store, site.config).change == pytest.approx(0)


def test_in_interleaving_a_booking_is_a_vote_for_the_ranker_that_picked_it(site):
    first = site.releases[0].version
    site.command("experiment", "stop")
    options = ("--challenger", first, "--kind", "interleave", "--share", 1)
    experiment = site.json("experiment", "start", *options)["experiment"]["id"]
    lines = []
    for at in range(400):
        lines.append(
            search(f"s{at}", 6, guest=f"g{at}", teams=("challenger", "live"), experiment=experiment)
        )
        lines += [click(f"c{at}-{again}", 6, f"s{at}", "b") for again in range(2)]
        lines.append(booking(f"b{at}", 6, "a" if at < 300 else "b", guest=f"g{at}"))
    unseen = {"guest": "late", "teams": ("challenger", "live"), "experiment": experiment}
    lines += [search("slow", 6, **unseen), search("slow", 6, guest="late", fallback=True)]
    write_events(site, [*lines, booking("of a page that fell back", 6, "b", guest="late")])
    found = report(site.store, site.config)
    assert (found.change, found.winner) == (pytest.approx(0.25), "challenger")
    assert (found.effects.bookings.change, found.effects.clicks.change) == (1, -2)
    assert decided(site).decision == "wait"
    with pytest.raises(RefusedError, match="no new candidate"):
        control.stop(site.store, site.config, True, "won", "test")


def test_a_model_that_loses_to_the_holdback_is_rolled_back_unless_that_day_is_excluded(site):
    site.command("experiment", "stop")
    holdback = Holdback(id="h", share=0.05)
    update_pointer(site.store, lambda pointer: pointer.model_copy(update={"holdback": holdback}))
    lines = []
    for at in range(2000):
        arm = {"arm": "holdback"} if at % 20 == 0 else {}
        lines.append(search(f"s{at}", 6, guest="", holdback="h", **arm))
        if at % 40 == 0 or at % 20 == 1:
            lines.append(booking(f"b{at}", 6, "a", guest="known by now", search=f"s{at}"))
    write_events(site, lines)
    site.command("exclude", "--day", march(6), "--reason", "a test")
    assert decided(site).decision == "wait"
    site.command("exclude", "--day", march(6), "--reason", "no test", "--undo")

    update_catalog(site.store, site.config)
    take_readings(site.store, site.config)
    assert "Lift over the engine: bookings -89.5% (95% interval" in site.command("status").stdout
    assert (decided(site).decision, site.pointer.live, site.pointer.paused) == (
        "rollback",
        None,
        None,
    )
    assert site.json("status")["lift"] is None


def test_a_rollback_ends_the_experiment_and_can_reach_the_formula(site):
    challenger = site.pointer.experiment.challenger.version
    pointer = registry.rollback(site.store, "odd results", "test")
    assert (pointer.experiment, challenger in pointer.rolled_back) == (None, True)

    site.configure(formula={"price": -1})
    (site.folder / "listings.csv").write_text("listing_id,latitude,longitude,city\na,1,1,X\n")
    publish(site.store, site.config, site.folder / "listings.csv")
    assert registry.rollback(site.store, "still odd", "test", to="formula").live is None
    assert "rollback  formula" in site.command("status").stdout


def test_the_formula_that_hosts_serve_stays_the_baseline_whatever_the_config_says(released_site):
    site = released_site
    (site.folder / "store/registry/pointer.json").unlink()
    (site.folder / "listings.csv").write_text("listing_id,latitude,longitude,city\na,1,1,X\n")
    site.configure(formula={"price": 1}, gate={"price_shift": 0.5})
    site.configure(logs={"columns": {"position": None}})  # or the logged order is the baseline
    publish(site.store, site.config, site.folder / "listings.csv")
    site.configure(formula=None)
    with pytest.raises(RefusedError, match="this snapshot has none"):
        publish(site.store, site.config, site.folder / "listings.csv")

    ran = run_on_trial(site, 4)
    assert "against the formula" in ran.reasons[0]
    assert site.pointer.experiment.challenger.version == ran.candidate
    pointer = registry.rollback(site.store, "odd results", "test")
    assert (pointer.live, pointer.experiment, pointer.rolled_back) == (None, None, (ran.candidate,))


def test_a_rejected_or_unjudged_candidate_is_not_shown_to_guests(released_site):
    site = released_site
    site.configure(
        features={"numeric": ["capacity"], "categorical": [], "static": []}, gate={"margin": 0}
    )
    rejected = site.run(4).candidate
    events_layout(site)
    with pytest.raises(RefusedError, match="not shown to guests"):
        control.start(site.store, site.config, None, None, None, "try", "test")
    for entry in site.store.entries("runs/2026-03-04/"):
        site.store.delete(entry.key)
    with pytest.raises(RefusedError, match="no verdict"):
        control.start(site.store, site.config, rejected, None, None, "try", "test")
