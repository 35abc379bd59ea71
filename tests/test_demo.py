"""One small run of `rankloop demo --serve`, seen from its terminal, its report and its page."""

import json
import os
import re
import socket
import subprocess
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from rankloop_demo.command import new_run_folder
from tests.support.browser import PHONE, assert_readable_on_a_phone
from tests.support.servers import eventually, running
from tests.support.site import Site

pytestmark = pytest.mark.slow

MARKUP = '<img src="x" onerror="document.title = 1">'


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    log = folder / "terminal.log"
    command = ["rankloop", "demo", "--searches=1500", "--serve", "--port=0"]
    optimised = os.environ | {"XLA_FLAGS": ""}  # its training is long enough to repay that
    with running(command, log, cwd=folder, env=optimised) as process:
        eventually(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None, seconds=600)
        said = log.read_text()
        assert process.poll() is None, said
        site = Site(folder / "rankloop-demo" / "run-1")
        address = re.search(r"page is at (\S+)", said)[1]
        yield SimpleNamespace(said=said, site=site, address=address, process=process)


@pytest.fixture
def page(browser, demo):
    """A tab that may meet no script error, and ask for nothing from elsewhere."""
    faults, page = [], browser.new_page(viewport={"width": 1300, "height": 850})
    own = demo.address, "file:"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    page.goto(demo.address)
    page.wait_for_selector("#live li")
    yield page
    page.close()
    assert faults == []


def listed(page, selector):
    return page.eval_on_selector_all(selector, "nodes => nodes.map(node => node.dataset.listing)")


def search(page):
    page.get_by_role("button", name="Search", exact=True).click()


def answer_to(page, deed):
    """What the host answered to the search that `deed` set off, once the page shows it."""
    with page.expect_response("**/compare?*") as reply:
        deed()
    answer = reply.value.json()
    status = answer.get("error") or f"{answer['live']['found']:,} available"
    expect(page.locator("#status")).to_have_text(status)
    return answer


def test_it_rolls_a_model_out_and_stops_a_sabotaged_day(demo):
    pointer = demo.site.pointer
    assert re.search(
        r"on trial with 5% of guests.*to widen.*Lift over the formula.*"
        r"snapshot is refused.*price.*checks failed.*is true 0 times.*stays live.*"
        rf"On-call excludes.*ranked by\s+{pointer.live_version}",
        demo.said,
        re.DOTALL,
    )
    assert demo.said.count("checks failed") == 1
    actions = [move.action for move in pointer.recent]
    assert (actions[:2], actions[-1], pointer.holdback.share) == (
        ["start", "widen"],
        "promote",
        0.05,
    )


def test_the_report_opens_from_its_file_and_agrees_with_the_registry(demo, page):
    report = demo.site.folder / "report.html"
    assert f"The report is {report}\n" in demo.said
    page.goto(report.as_uri())
    expect(page.locator("#days tr", has=page.locator(".stopped"))).to_contain_text("true 0 times")
    canary = demo.site.json("experiment", "report")
    assert canary["compared"] == f"model {demo.site.pointer.live_version} against the formula"
    expect(page.locator("#canary-days")).to_have_text(str(canary["days"]))
    expect(page.locator("#trial")).to_contain_text(f"{canary['effects']['clicks']['low']:+.1%}")
    assert_readable_on_a_phone(page)


def test_the_page_lists_and_plots_both_rankers_results(demo, page):
    answer = answer_to(page, lambda: page.get_by_label("City").first.select_option("Kyoto"))
    assert answer["formula"]["model"] == "formula"
    expect(page.locator("#version")).to_have_text(demo.site.pointer.live_version)
    for side, ranked in answer.items():
        top = [result["listing"] for result in ranked["results"][:10]]
        assert listed(page, f"#{side} li") == top == listed(page, f".pin.{side}")[::-1]
        assert {result["values"]["city"] for result in ranked["results"]} == {"Kyoto"}
    assert listed(page, "#live li") != listed(page, "#formula li")
    assert_readable_on_a_phone(page)


def test_a_box_dragged_on_the_plot_searches_by_map(page):
    def drag(start, end):
        """The view follows the model's results, so a pixel has no fixed place on the map."""
        corners = {"source_position": dict.fromkeys("xy", start)}
        corners["target_position"] = dict.fromkeys("xy", end)
        part = answer_to(page, lambda: page.drag_and_drop("#plot", "#plot", **corners))["live"]
        box = {edge: float(value) for edge, value in re.findall(r"(\w+)=(-?\d+\.\d+)", page.url)}
        assert 0 < part["found"] < whole
        for values in (result["values"] for result in part["results"]):
            assert box["south"] <= values["latitude"] <= box["north"]
            assert box["west"] <= values["longitude"] <= box["east"]
        assert answer_to(page, page.get_by_text("Whole city").click)["live"]["found"] == whole
        return box

    whole = answer_to(page, lambda: search(page))["live"]["found"]
    upper_left, lower_right = drag(80, 240), drag(250, 410)
    assert upper_left["south"] > lower_right["north"]
    assert upper_left["east"] < lower_right["west"]


def test_dates_in_the_wrong_order_get_a_plain_message(page):
    page.get_by_label("Check out").fill(page.get_by_label("Check in").input_value())
    search(page)
    expect(page.locator("#status")).to_have_text("Choose a check-out day that is after check-in.")
    assert listed(page, "li") == []


def test_a_filter_applies_and_an_empty_result_says_what_to_loosen(page):
    page.get_by_label("Top price").fill("60")
    cheap = answer_to(page, lambda: search(page))["live"]
    assert max(result["values"]["price"] for result in cheap["results"]) <= 60
    expect(page.locator("#empty")).to_be_hidden()
    page.get_by_label("Top price").fill("1")
    answer_to(page, lambda: search(page))
    expect(page.locator("#empty:visible")).to_contain_text("Try a higher top price")
    assert answer_to(page, page.get_by_text("Clear the filters").click)["live"]["found"] > 0
    expect(page.locator("#empty")).to_be_hidden()


def test_the_last_citys_results_never_stand_under_the_new_citys_name(page):
    city, waiting = page.get_by_label("City").first, []
    page.get_by_label("Guests").fill("")
    city.select_option("Kyoto")
    expect(page.locator("#status")).to_contain_text("Guests: ")
    assert listed(page, "li, .pin") == []

    page.get_by_label("Guests").fill("2")
    answer_to(page, lambda: search(page))
    page.route("**/compare?*", lambda route: waiting.append(route))
    with page.expect_request("**/compare?*"):
        city.select_option("Lisbon")
    assert listed(page, "li, .pin") == []
    assert page.locator("#live ol").bounding_box()["height"] > 400  # so that nothing jumps


def test_back_and_reloading_bring_the_search_back(page):
    city, first = page.get_by_label("City").first, listed(page, "li")
    page.get_by_label("Top price").fill("9000")
    answer_to(page, lambda: city.select_option("Kyoto"))
    corners = {"source_position": {"x": 80, "y": 80}, "target_position": {"x": 380, "y": 380}}
    answer_to(page, lambda: page.drag_and_drop("#plot", "#plot", **corners))
    found = listed(page, "li")
    page.get_by_role("link", name="How the model got here").click()
    for way_back in (page.go_back, page.reload):
        way_back()
        expect(page.locator("#plot .box")).to_be_visible()
        expect(page.locator("#status")).to_contain_text("available")
        assert (city.input_value(), listed(page, "li")) == ("Kyoto", found)
        expect(page.get_by_label("Top price")).to_have_value("9000")
    answer_to(page, page.go_back)
    answer_to(page, page.go_back)
    assert (city.input_value(), listed(page, "li")) == ("Lisbon", first)


def test_a_link_to_an_area_that_is_not_on_earth_shows_the_whole_city(demo, page):
    link = f"{demo.address}?city=Kyoto&north=1&south=2&east=500&west=3"
    assert answer_to(page, lambda: page.goto(link))["live"]["found"] > 0


def test_on_a_phone_a_swipe_over_the_map_scrolls_unless_drawing_was_asked_for(browser, demo):
    page = browser.new_page(viewport=PHONE, is_mobile=True, has_touch=True)
    fingers = page.context.new_cdp_session(page)

    def swipe():
        box = page.locator("#plot").bounding_box()
        for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
            point = {"x": box["x"] + 200 - 8 * step, "y": box["y"] + 220 - 20 * step}
            fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    whole = answer_to(page, lambda: page.goto(demo.address))["live"]["found"]
    swipe()
    eventually(lambda: page.evaluate("scrollY") > 0, seconds=30)
    assert page.url == demo.address
    page.reload()
    page.wait_for_selector("#live li")
    page.evaluate("scrollTo(0, 0)")
    page.get_by_role("button", name="Draw a box").tap()
    assert 0 < answer_to(page, swipe)["live"]["found"] < whole
    page.close()


def test_a_listings_text_stays_text(page):
    def with_markup(route):
        answer = route.fetch().json()
        answer["live"]["results"][0]["values"]["neighbourhood"] = MARKUP
        route.fulfill(json=answer)

    page.route("**/compare?*", with_markup)
    page.reload()
    expect(page.locator("#live li").first).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_the_pages_server_refuses_bad_searches_and_other_sites(demo):
    with httpx.Client(base_url=demo.address, trust_env=False) as http:
        for text in ("", "[1]", json.dumps({"city": 3})):
            assert http.get("/compare", params={"search": text}).status_code == 400
        assert http.get("/rankloop.toml").status_code == 404
        assert http.get("/market", headers={"Host": "example.com"}).status_code == 403


def test_stopping_the_demo_stops_its_host(demo):
    host = (demo.site.folder / "host.url").read_text()
    assert httpx.get(f"{host}/health", trust_env=False).is_success
    demo.process.terminate()
    demo.process.wait(60)
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{host}/health", trust_env=False)


def test_each_run_gets_a_new_folder_and_nothing_is_removed(tmp_path):
    (tmp_path / "run-2").write_text("mine")
    assert [new_run_folder(tmp_path).name for _ in range(2)] == ["run-1", "run-3"]
    assert (tmp_path / "run-2").read_text() == "mine"


def test_a_busy_port_or_a_bad_file_is_refused_before_anything_is_written(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for options, status, words in (
            (["--serve", f"--port={busy.getsockname()[1]}"], 2, "Name another --port"),
            (["--listings", "a.csv", "b.csv"], 3, "a.csv cannot be read"),
        ):
            command = ["rankloop", "demo", *options]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert list(tmp_path.iterdir()) == []
