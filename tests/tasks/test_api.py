import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rankloop
from rankloop_sandbox.site import with_prices_in_cents
from rankloop_tasks.commands.score import score
from tests.support.logs import many, plain_layout, write
from tests.support.servers import ROOT
from tests.support.site import SEARCHES, march


def test_the_manuals_examples_run(released_site, monkeypatch):
    released_site.log(5)
    monkeypatch.chdir(released_site.folder)
    page, names = (ROOT / "docs/python.md").read_text(), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    project = names["project"]
    assert (len(names["table"]), len(names["dataset"])) == (SEARCHES * 24, 2 * SEARCHES)
    assert [run.day for run in project.runs()] == [march(3), march(4), march(5)]
    assert project.store.read(names["verdict"].report_key)
    for owner, listed in re.findall(r"(?m)^\| `(project[.\w]*)` \| (.*) \|", page):
        assert all(hasattr(eval(owner, names), name) for name in re.findall(r"`(\w+)`", listed))


def test_a_frame_gets_the_scores_of_the_command_in_its_own_order(released_site):
    site, project = released_site, rankloop.open(released_site.config_file)
    file, printed = site.log(5, searches=20), io.BytesIO()
    score(site.store, site.config, file, None, "java", printed)
    expected = pd.read_csv(io.BytesIO(printed.getvalue()), dtype={"score": "float32"}).score

    frame = pd.read_csv(file).sample(frac=1, random_state=0)
    roles = site.config.logs.columns
    mixed = frame.astype({"price": object})
    mixed.loc[0, "price"] = str(mixed.price[0])
    for given in (frame, mixed.set_index([roles.search, roles.listing]), pl.from_pandas(frame)):
        np.testing.assert_array_equal(project.score(given), expected[frame.index])
    assert project.score(frame[:0]).shape == (0,)

    with pytest.raises(rankloop.RefusedError, match='the frame has no column "price"'):
        project.score(frame.drop(columns="price"))
    with pytest.raises(rankloop.RefusedError, match="missing in row 2 of the frame"):
        project.score(frame.iloc[:3].reindex([frame.index[0], -1]))
    with pytest.raises(rankloop.UsageError, match="no table"):
        project.score("logs.csv")

    # Where the logs are events, a frame still has a row for each result.
    columns = dict.fromkeys(roles.model_dump(exclude={"market", "price"}))
    site.configure(logs={"format": "events", "path": None, "columns": columns})
    frame = frame.rename(columns={roles.search: "event.search", roles.listing: "event.listing"})
    scores = rankloop.open(site.config_file).score(frame)
    np.testing.assert_array_equal(scores, expected[frame.index])


def test_impressions_come_from_the_logs_until_a_run_has_read_them(site):
    path = write(plain_layout(site), many(8))
    project = rankloop.open(site.config_file)
    assert project.impressions(march(2))["_rl_grade"].to_pylist() == [5, 0, 0, 0] * 2
    assert project.runs() == []

    project.stages.extract("2026-03-05")
    write(site, many(4), path.name)
    assert len(project.impressions("2026-03-02")) == 8
    for entry in site.store.entries("impressions/"):  # as prune does
        site.store.delete(entry.key)
    assert len(project.impressions("2026-03-02")) == 4
    with pytest.raises(rankloop.RefusedError, match="no impressions on 2026-03-03"):
        project.impressions("2026-03-03")
    with pytest.raises(rankloop.UsageError, match="not a day"):
        project.impressions("03/02/2026")


def test_failed_checks_are_raised_with_their_failures_and_their_report(released_site):
    released_site.log(5, with_prices_in_cents)
    project = rankloop.open(released_site.config_file)
    with pytest.raises(rankloop.RefusedError) as raised:
        project.run(march(5))
    summary = raised.value.summary
    assert (raised.value.code, summary["failures"][0]["feature"]) == ("checks_failed", "price")
    assert project.store.read(summary["report_key"])


def test_importing_loads_no_library_and_opening_no_large_one(site):
    program = """
import sys
import rankloop
assert not {"pydantic", "typer"} & set(sys.modules)
assert isinstance(rankloop.open(), rankloop.Project) and rankloop.open().verdicts() == []
print(sorted({"duckdb", "mlflow", "numpy", "pyarrow", "tensorflow"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=site.folder) == b"[]\n"
