"""The manual's examples run, its links work, and it has every setting, command and error code."""

import fnmatch
import re
import shlex
import subprocess
import tomllib
from typing import get_args, get_origin

import pytest
import typer
from google.protobuf.json_format import Parse
from pydantic import BaseModel

from rankloop_core.config import Config
from rankloop_core.config.model import ModelSettings
from rankloop_core.proto.events_pb2 import Event
from rankloop_core.store import s3_errors
from rankloop_tasks.cli import app
from rankloop_tasks.commands.publish import publish
from tests.support.events import events_layout
from tests.support.logs import extracted, impressions, write
from tests.support.servers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
NOTES = sorted(ROOT.glob("dags/rankloop_dags/notes/*.md"))
COMMAND = typer.main.get_command(app)


def name_of(page):
    return str(page.relative_to(ROOT))


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def example(page, language):
    return examples(ROOT / "docs" / page, language)[0]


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


def test_every_documented_setting_makes_a_sound_config(site):
    numeric = ["price", "rating", "reviews", "capacity"]
    events_layout(site).configure(features={"numeric": numeric}, model={"hidden": []})
    layouts = {"events": site.config_file.read_text(), "impressions": example("config.md", "toml")}
    for page in PAGES:
        for text in examples(page, "toml"):
            settings = tomllib.loads(text)
            # Only impressions can have a table of listings, and only events a formula.
            layout = "impressions" if "listings" in settings.get("logs", ()) else "events"
            site.config_file.write_text("" if "name" in settings else layouts[layout])
            site.configure(**settings)
            assert site.config.name, page


def command_and_rest(words):
    command = COMMAND
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    return command, words


def test_the_command_takes_every_documented_call():
    blocks = "".join(block for page in PAGES for block in examples(page, "sh"))
    blocks = re.sub(r"\$\(date .*?\)", "2026-03-31", blocks)
    calls = re.findall(r"(?m)^rankloop ([^#>\n]*)", re.sub(r"\[.*?\](\.\.\.)?", "", blocks))
    assert len(calls) > 20
    for call in calls:
        command, arguments = command_and_rest(shlex.split(call))
        assert command is not COMMAND, call
        command.make_context(call, arguments)


def test_every_command_and_option_that_the_text_names_exists():
    for page in (*PAGES, *NOTES):
        for call in re.findall(r"`rankloop ([a-z][^`]*)`", page.read_text()):
            command, rest = command_and_rest(call.split())
            options = {"--help", *(name for option in command.params for name in option.opts)}
            assert not hasattr(command, "commands"), (page, call)
            assert set(re.findall(r"--[\w-]+", " ".join(rest))) <= options, (page, call)


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}


def tables(text):
    """Each table, as rows of cells with its heading first."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
        heading, _, *rows = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
        yield [heading, *rows]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def reference_table(heading):
    """The rows of the table in config.md whose first column has this heading."""
    text = (ROOT / "docs/config.md").read_text()
    (rows,) = (rows for first, *rows in tables(text) if first[0].strip() == heading)
    return rows


def settings_of(section, prefix=""):
    """Full dotted names. A star stands for a key of the user's, as in `formula.*.weight`."""
    for name, field in section.model_fields.items():
        types = (field.annotation, *get_args(field.annotation))
        inner = [each for each in types if isinstance(each, type) and issubclass(each, BaseModel)]
        if not inner:
            yield prefix + name
        else:
            star = "*." if get_origin(field.annotation) is dict else ""
            yield from settings_of(inner[0], f"{prefix}{name}.{star}")


def keys_of(table, prefix=""):
    for key, value in table.items():
        yield prefix + key
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict):
                yield from keys_of(inner, f"{prefix}{key}.")


def undocumented_settings(text):
    """A setting counts by its full name, in a TOML example, or in a table headed by its section."""
    named = set(re.findall(r"`(\w+(?:\.\w+)+)(?:`| = )", text))
    for toml in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        named.update(keys_of(tomllib.loads(toml)))
    for heading, *rows in tables(text):
        for section in quoted(heading[0]):
            named.update(f"{section.strip('[].')}.{key}" for row in rows for key in quoted(row[0]))
    return {setting for setting in settings_of(Config) if not fnmatch.filter(named, setting)}


def manual():
    return "\n".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))


def test_the_manual_describes_every_setting():
    assert undocumented_settings(manual()) == set()


@pytest.mark.parametrize(
    ("line", "setting"),
    [
        ("| `poll_seconds` | 60 |", "airflow.wait.poll_seconds"),
        ("| `days` | 28 |", "signals.coview.days"),
        ("| `retention.days` |", "retention.days"),
        ("margin = 0.02\n", "experiment.margin"),
    ],
)
def test_a_setting_is_missed_though_another_has_the_same_last_word(line, setting):
    without = re.sub(f"(?m)^{re.escape(line)}", "| | |" if "|" in line else "", manual())
    assert undocumented_settings(without.replace(f"`{setting}`", "")) == {setting}


def test_the_reference_lists_the_keys_of_each_table_that_it_leaves_to_another_page():
    for table, keys, _ in reference_table("Table"):
        prefix = quoted(table)[0].strip("[]") + "."
        below = {
            name.removeprefix(prefix) for name in settings_of(Config) if name.startswith(prefix)
        }
        assert set(quoted(keys)) == {name.partition(".")[0] for name in below} - {"*"}


def commands_of(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, f"{name} ")
        else:
            yield prefix + name


def test_the_reference_lists_every_command_and_no_other():
    calls = [call for row in reference_table("Command") for call in quoted(row[0])]
    names = {re.match(r"[a-z][a-z-]*( [a-z]+)?", call)[0] for call in calls}
    assert names == set(commands_of(COMMAND))


def error_codes():
    """Those that the source spells out, those for S3's faults, and the Java scorer's."""
    source = "".join(path.read_text() for path in ROOT.glob("*/rankloop*/**/*.py"))
    codes = set(re.findall(r'\bcode ?= ?"(\w+)"', source))
    for constant in re.findall(r"\bcode=([A-Z_]+)\b", source):
        codes.add(re.search(rf'(?m)^{constant} = "(\w+)"', source)[1])
    codes.update(code for code, _ in s3_errors._MEANINGS)
    failure = (ROOT / "core/rankloop_core/proto/batch.proto").read_text().split("BatchFailure {")[1]
    return codes | set(re.findall(r'"(\w+)"', failure))


def test_the_reference_lists_every_error_code_and_no_other():
    assert {code for row in reference_table("Code") for code in quoted(row[0])} == error_codes()


@pytest.mark.slow
def test_the_tutorials_log_and_config_are_as_it_shows_them(tmp_path):
    tutorial = ROOT / "docs/tutorial.md"
    for step, shown in zip(examples(tutorial, "sh")[:2], examples(tutorial, "text"), strict=False):
        done = subprocess.run(["sh", "-ec", step], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert shown.endswith(done.stdout)


def test_the_contributors_kind_runs():
    """Their check is run in tests/tasks/test_own_checks.py."""
    exec(examples(ROOT / "CONTRIBUTING.md", "python")[0], wide := {})
    assert ModelSettings(**wide["kind"](100).defaults).hidden == (256,)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
