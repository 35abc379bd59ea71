"""The manual's examples are run, and its links and settings are real."""

import re

import pytest
from google.protobuf.json_format import Parse
from pydantic import BaseModel

from rankloop_core.config import Config
from rankloop_core.proto.events_pb2 import Event
from rankloop_tasks.publish import publish
from tests.support.logs import extracted, impressions, write
from tests.support.servers import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_documented_config_reads_the_documented_log(site):
    site.config_file.write_text(example("config.md", "toml"))
    write(site, example("logs.md", "csv"))
    extracted(site)
    assert [row["_rl_grade"] for row in impressions(site)] == [1, 5]


def test_the_documented_events_are_events_and_give_the_documented_labels(site):
    lines = example("events.md", "jsonl")
    assert len({Parse(line, Event()).WhichOneof("kind") for line in lines.splitlines()}) == 5
    site.config_file.write_text(example("events.md", "toml"))
    site.store.create("events/log.jsonl", lines.encode())
    extracted(site)
    assert [row["_rl_grade"] for row in impressions(site)] == [1, 5]


def test_the_documented_listings_are_published_with_the_documented_settings(site):
    parts = ("events.md", "snapshots.md", "model.md", "experiments.md")
    site.config_file.write_text("".join(example(page, "toml") for page in parts))
    path = write(site, example("snapshots.md", "csv"))
    published = publish(site.store, site.config, path)
    assert (published.listings, site.pointer.has_formula) == (2, True)


def settings_of(section):
    for name, field in section.model_fields.items():
        yield name
        for inner in (field.annotation, *getattr(field.annotation, "__args__", ())):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from settings_of(inner)


def test_the_manual_names_every_setting():
    manual = "".join(page.read_text() for page in PAGES)
    named = set(re.findall(r"[`.\[\n ](\w+)(?=[`.\]]| =)", manual))
    assert set(settings_of(Config)) - named == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
