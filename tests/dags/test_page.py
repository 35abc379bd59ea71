import re

import pytest

from rankloop_core.errors import RankloopError
from rankloop_core.store import open_store
from rankloop_dags.monitoring.overview import read_overview
from rankloop_dags.page.plot import plot_of
from rankloop_dags.page.reader import read_in_subprocess
from rankloop_dags.page.render import Panel, render
from tests.dags.overviews import overview, verdict, with_canary


def test_users_text_stays_text_and_nothing_is_fetched():
    text = "<img src=x>"
    seen = overview(action="rollback", hosts=["aa", text], verdicts=["hold"], text=text)
    html = render([Panel(text, seen), Panel("down", error=text)])

    assert "&lt;img src=x&gt;" in html
    assert not re.search(r"<(img|script|link)|https?:|url\(", html)
    assert "1 of 2" in html


def test_the_page_shows_the_lift_over_the_engine_and_the_canary():
    text = " ".join(re.sub("<.*?>", " ", render([Panel("shop", with_canary(overview()))])).split())
    assert re.search(r"Lift over the engine .* Bookings per guest \+20.0% 95% interval -\d", text)
    assert "bb against aa, interleaved for 80% of guests" in text


def test_an_empty_store_gives_a_page_that_says_so(tmp_path):
    html = render([Panel("new", read_overview(open_store(str(tmp_path))))])
    assert "No model is live, so hosts rank with the engine." in html
    assert "<svg" not in html


def test_the_plot_spaces_days_by_date_and_puts_a_higher_ndcg_higher():
    days = {5: 0.6, 2: 0.5, 1: 0.4}
    first, second, last = plot_of([verdict(d, "hold", ndcg=v) for d, v in days.items()]).points

    assert second.x - first.x == pytest.approx((last.x - first.x) / 4, abs=0.1)
    assert first.candidate_y > second.candidate_y > last.candidate_y
    assert second.candidate_y == second.baseline_y


def test_one_day_with_equal_values_can_be_plotted():
    (point,) = plot_of([verdict(1, "promote")]).points
    assert 0 < point.x < 730
    assert 0 < point.candidate_y < 200


def test_the_page_reads_a_store_in_another_process_whatever_that_prints(site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('{}', end='')")
    noisy = {"PYTHONPATH": str(tmp_path)}
    site.store.create("reports/a.html", "São Paulo".encode())
    assert read_in_subprocess(site.config.store, noisy, "reports/a.html") == "São Paulo"
    site.store.create("registry/pointer.json", b"{")
    with pytest.raises(RankloopError, match=r"pointer\.json is damaged"):
        read_in_subprocess(site.config.store, noisy)
