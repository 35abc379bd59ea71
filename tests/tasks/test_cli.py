import errno
import json
import os
import subprocess
import sys
from contextvars import copy_context
from unittest.mock import Mock

import pytest

from rankloop_core.frames import unframed
from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks import cli

DAY = ("--day", "2026-03-05")


def test_the_six_commands_promote_a_model_and_report_it(released_site):
    site = released_site
    site.log(5)
    counts = {"rows": 3 * 300 * 24, "searches": 900, "duplicates": 0, "quarantined": 0}
    assert site.json("extract", *DAY).items() >= counts.items()
    assert site.json("build", *DAY)["built"] == 1
    assert site.json("check", *DAY).items() >= {"passed": True, "failures": []}.items()
    trained = site.json("train", *DAY)
    assert trained["device"]
    assert site.json("gate", *DAY)["verdict"] == "promote"
    assert site.json("push", *DAY, "--by", "night shift")["pushed"]
    status = site.json("status")
    assert (status["live"], status["hosts"]) == (trained["candidate"], [])
    assert [move["by"] for move in status["history"]] == ["test", "test", "night shift"]


def test_a_failed_check_exits_with_3_and_ends_on_the_cause_and_the_next_step(released_site):
    released_site.log(5, with_prices_in_cents)
    assert released_site.json("run", *DAY, status=3)["failures"][0]["feature"] == "price"
    (failure,) = released_site.json("check", *DAY, status=3)["failures"]
    assert failure.keys() >= {"check", "feature", "segment", "message"}
    cause, next_step = released_site.command("check", *DAY, status=3).stderr.splitlines()[-2:]
    assert cause.strip() == failure["message"]
    assert 'clear "extract"' in next_step


def test_rollback_and_resume_report_the_live_model(released_site):
    first = released_site.releases[0].version
    assert released_site.json("rollback", "--reason", "odd results")["live"] == first
    second = released_site.json("rollback", "--reason", "odd too", status=3)
    assert (second["code"], second["fields"]["reason"]) == ("already_rolled_back", "odd results")
    released_site.configure(signals={"pricing": {}})
    shown = released_site.command("status").stdout
    assert "Promotion is paused" in shown
    assert "No price table has been published" in shown
    early = ("resume", "--reason", "fixed", "--asked-at", "2026-03-04T10:00:00.5+00:00")
    assert released_site.json(*early, status=3)["code"] == "stale_request"
    assert released_site.json("resume", "--reason", "fixed")["paused"] is False
    assert released_site.json("rollback", "--reason", "x", "--from", f"{first} ")["live"] is None


@pytest.fixture
def call(site, monkeypatch, capsys):
    """Runs the command's entry point in this process: its status, and what it printed."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["rankloop", *arguments])
        with pytest.raises(SystemExit) as ended:
            copy_context().run(cli.main)
        return ended.value.code or 0, capsys.readouterr()

    monkeypatch.chdir(site.folder)
    monkeypatch.setattr(cli, "_log_to_standard_error", lambda: None)  # it would outlive the test
    return call


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (("run", "--day", "03/05/2026"), 2, "not a day"),
        (("run", "--day", "2026-02-30"), 2, "not a day"),
        (("run", *DAY, "--config", "absent.toml"), 2, "There is no config"),
        (("run",), 2, "Missing option"),
        (("run", "--dya"), 2, "No such option"),
        (("walk",), 2, "No such command"),
        (("rollback", "--reason", " "), 2, "Say why"),
        (("push", *DAY), 3, 'clear "extract" first'),
    ],
)
def test_a_wrong_call_says_what_is_wrong_to_people_and_to_programs(
    call, arguments, status, complaint
):
    for option in ((), ("--json",)):
        ended, printed = call(*arguments, *option)
        assert ended == status
        assert complaint in printed.err
        assert "Traceback" not in printed.err
    failure = json.loads(printed.out)
    assert complaint in failure["error"]
    assert failure["code"]
    assert isinstance(failure["fields"], dict)


def test_scoring_with_no_live_model_is_refused(call):
    status, printed = call("score", "rankloop.toml")
    assert (status, "No model is live" in printed.err) == (3, True)


@pytest.mark.parametrize(
    ("fault", "status", "code"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (ModuleNotFoundError(name="duckdb"), 2, "missing_extra"),
        (OSError(errno.ENOSPC, "No space left on device"), 1, "disk_full"),
        (ZeroDivisionError(), 1, "unexpected"),
    ],
)
def test_any_other_end_has_a_code_too(call, monkeypatch, fault, status, code):
    monkeypatch.setattr("rankloop.project.load_config", Mock(side_effect=fault))
    ended, printed = call("status", "--json", "--frame=ab12")
    assert (ended, unframed(printed.out, "ab12")["code"]) == (status, code)
    assert ("Traceback" in printed.err) == (code == "unexpected")


def test_a_user_with_no_passwd_entry_is_recorded_by_number(call, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 1_234_567)
    _, printed = call("exclude", *DAY, "--reason", "an outage", "--json")
    assert json.loads(printed.out)["by"].startswith("1234567@")


def test_output_to_a_full_disk_gives_the_cause_and_no_trace(site):
    command = ["sh", "-c", "rankloop status --json > /dev/full"]
    done = subprocess.run(command, cwd=site.folder, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "standard output: No space left on device" in line) == (1, True)


def test_help_and_status_import_no_heavy_library(released_site):
    program = """
import sys
from rankloop_tasks.cli import app
for word in ("--help", "status"):
    app([word], standalone_mode=False)
print(sorted(set(sys.argv) & set(sys.modules)))"""
    heavy = "airflow duckdb great_expectations keras lightgbm matplotlib numpy tensorflow"
    command = [sys.executable, "-c", program, *heavy.split()]
    output = subprocess.check_output(command, cwd=released_site.folder, text=True)
    assert "Usage:" in output
    assert released_site.pointer.live_version in output
    assert output.splitlines()[-1] == "[]"


@pytest.mark.slow
def test_no_stage_opens_a_connection(site):
    site.log_days(1, 3)
    program = """
import os, socket, sys
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event, arguments, file=sys.stderr)
        os._exit(9)
sys.addaudithook(forbid)
import rankloop
rankloop.open("rankloop.toml").run("2026-03-03")"""
    subprocess.run([sys.executable, "-c", program], cwd=site.folder, check=True)
    assert site.pointer.live
