"""The runs' reports in a real browser, read from a store on S3."""

import pytest
from playwright.sync_api import expect

import rankloop
from rankloop_core.errors import RefusedError
from rankloop_core.store import open_store
from rankloop_sandbox.site import with_prices_in_cents
from tests.support.browser import assert_readable_on_a_phone
from tests.support.site import march

pytestmark = pytest.mark.slow

ORIGIN = "http://127.0.0.1/"


@pytest.fixture
def site(released_site, s3_location):
    folder, bucket = released_site.store, open_store(s3_location)
    for entry in folder.entries(""):
        bucket.create(entry.key, folder.read(entry.key).data)
    released_site.configure(store=s3_location)
    return released_site


@pytest.fixture
def page(browser, site):
    """Every request is answered from the bucket, and has to name an object in it."""

    def from_the_bucket(route):
        stored = store.read(route.request.url.removeprefix(ORIGIN))
        missing.extend([] if stored else [route.request.url])
        route.fulfill(body=stored.data if stored else b"", content_type="text/html")

    store, missing, page = site.store, [], browser.new_page()
    page.route("**/*", from_the_bucket)
    yield page
    page.close()
    assert missing == []


def read_with_its_links(page, key):
    page.goto(ORIGIN + key)
    assert_readable_on_a_phone(page)
    assert page.get_by_role("link").all_inner_texts() == ["Data Docs"]
    page.get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Data Docs of 2026-03-0")
    assert_readable_on_a_phone(page)
    page.go_back()


def test_a_report_opens_with_what_is_live_why_and_what_to_do_also_after_a_rollback(site, page):
    project, (first, second) = rankloop.open(site.config_file), site.releases
    project.stages.gate(march(4))
    read_with_its_links(page, project.verdicts()[-1].report_key)
    opening = page.locator("h1 + #live p")
    live, why = f"live model is {second.version}", f"test made model {second.version} live"
    expect(opening).to_contain_text([live, why, "is the live model", "rankloop rollback --from"])

    project.rollback("odd results", by="ann")
    page.reload()
    live, why = f"live model is {first.version}", f"rolled back to model {first.version}: odd"
    expect(opening).to_contain_text([live, why, "is not live now", "rankloop resume"])
    project.resume("fixed")
    page.reload()
    expect(opening.nth(3)).to_contain_text("does not return by itself")


def test_the_report_of_failed_checks_and_its_plots_can_be_read_too(site, page):
    site.log(5, with_prices_in_cents)
    with pytest.raises(RefusedError) as failed:
        rankloop.open(site.config_file).run(march(5))
    key = failed.value.to_json()["report_key"]
    assert failed.value.to_json()["report"] == f"{site.config.store}/{key}"
    read_with_its_links(page, key)
    expect(page.locator("#live")).to_contain_text("rankloop exclude")
    expect(page.locator("figure svg").first).to_be_visible()
