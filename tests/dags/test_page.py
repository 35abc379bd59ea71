import re
from datetime import timedelta

import pytest

from rankloop_core.errors import RankloopError
from rankloop_core.health.alarms import unreadable
from rankloop_core.health.overview import read_overview
from rankloop_core.store import open_store
from rankloop_dags.page.plot import plot_of
from rankloop_dags.page.reader import read_in_subprocess
from rankloop_dags.page.render import Panel, render
from rankloop_dags.page.schedule import DagState, RedRun, Schedule
from rankloop_dags.page.source import Source
from tests.support.browser import assert_readable_on_a_phone
from tests.support.overviews import in_trouble, overview, with_canary
from tests.support.verdicts import NOW, verdict


def text_of(seen, *dags, has_scheduler=True):
    panel = Panel.of("shop", seen).with_schedule(Schedule(has_scheduler, dags))
    page = render([panel]).partition("</style>")[2]
    return " ".join(re.sub("<.*?>", " ", page).replace("&#34;", '"').split())


def test_users_text_stays_text_and_nothing_is_fetched():
    text = "<img src=x>"
    html = render([Panel.of(text, in_trouble(text)), Panel("down", unreadable(text, NOW))])

    assert "&lt;img src=x&gt;" in html
    assert not re.search(r"<(img|link|script src)|https?:|url\(", html)


def test_the_page_opens_with_what_is_wrong_and_as_of_when():
    text = text_of(in_trouble())
    assert text.startswith(
        "shop: Not well: 3 faults As of 2026-03-20 at 12:00 UTC. Look again "
        'The run of 2026-03-19 failed at "check"'
    )
    assert "lost0 lost" in text
    assert "2026-03-02 is excluded text" in text


def test_a_store_that_looks_well_does_not_hide_that_nothing_runs():
    well, daily = overview(verdicts=["hold"]), DagState("d", "daily")
    assert text_of(well, daily).startswith("shop: All is well")
    assert re.match("shop: Not well.*scheduler is down", text_of(well, daily, has_scheduler=False))
    for kind, headline in [("daily", "Not well"), ("experiment", "Working"), ("watch", "Working")]:
        text = text_of(well, DagState("d", kind, is_paused=True))
        assert re.match(f"shop: {headline}.*The DAG d is paused", text)


@pytest.mark.parametrize(
    ("kind", "tasks", "hours_after_the_verdict", "cause"),
    [
        ("daily", ("train",), 1, 'failed at "train", on'),
        ("daily", ("check", "price"), 1, 'failed at "check" and "price", on'),
        ("daily", (), 1, "failed, on"),
        ("experiment", ("decide",), -1, 'failed at "decide", on'),
        ("daily", ("check",), 1, None),
        ("daily", ("train",), -1, None),
    ],
)
def test_a_red_run_is_a_fault_unless_the_store_has_its_cause_or_a_later_verdict(
    kind, tasks, hours_after_the_verdict, cause
):
    run = RedRun("night", NOW + timedelta(hours=hours_after_the_verdict), tasks)
    text = text_of(in_trouble(), DagState("d", kind, red_run=run))
    assert f"The last run of d {cause}" in text if cause else "The last run of d" not in text


def test_a_verdict_of_promote_during_a_pause_is_not_shown_as_a_new_model():
    text = text_of(overview(action="rollback", live_day=18, verdicts=["promote"]))
    assert 'nothing was pushed. Once the cause is fixed, use "resume". Then run or clear' in text
    assert "promote bb not pushed" in text


def test_the_page_shows_the_lift_over_the_engine_and_the_canary():
    text = text_of(with_canary(overview()))
    assert re.search(r"Lift over the engine .* Bookings per guest \+20.0% 95% interval -\d", text)
    assert "bb against aa, interleaved for 80% of guests" in text


def test_a_store_that_is_not_there_is_not_taken_for_one_without_a_model(tmp_path):
    text = text_of(read_overview(open_store(str(tmp_path / "unmounted"))))
    assert "The store cannot be read." in text
    assert "unmounted" in text
    assert "No model" not in text


@pytest.mark.slow
def test_the_page_is_readable_on_a_phone_and_in_the_dark(browser):
    page = browser.new_page(viewport={"width": 1100, "height": 800})
    long = "cannot-load-s3://a-bucket/" + "long" * 30
    page.set_content(render([Panel.of("shop", with_canary(in_trouble(long)))]))
    assert page.evaluate("document.documentElement.scrollWidth") <= 1100
    assert_readable_on_a_phone(page)


def test_the_plot_spaces_days_by_date_and_puts_a_higher_ndcg_higher():
    days = {5: 0.6, 2: 0.5, 1: 0.4}
    first, second, last = plot_of([verdict(d, "hold", ndcg=v) for d, v in days.items()]).points

    assert second.x - first.x == pytest.approx((last.x - first.x) / 4, abs=0.1)
    assert first.candidate_y > second.candidate_y > last.candidate_y
    assert second.candidate_y == second.baseline_y


def test_one_day_with_equal_values_can_be_plotted():
    (point,) = plot_of([verdict(1, "promote")]).points
    assert 0 < point.x < 100
    assert 0 < point.candidate_y < 200


def test_the_page_reads_a_store_in_another_process_whatever_that_prints(site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('{}', end='')")
    source = Source.of(site.config)
    noisy = {"PYTHONPATH": str(tmp_path)}
    site.store.create("reports/a.html", "São Paulo".encode())
    assert read_in_subprocess(source, noisy, "reports/a.html") == "São Paulo"
    site.store.create("registry/pointer.json", b"{")
    with pytest.raises(RankloopError, match=r"pointer\.json is damaged"):
        read_in_subprocess(source, noisy)
