"""The jars as others run them: the library inside the manual's example, and the host on its own."""

import re
import subprocess
from pathlib import Path

import pytest

from rankloop_core.models import model_key
from tests.support.host import host_of

ROOT = Path(__file__).parents[2]
ROWS = [{"price": 120, "country": "BR"}, {"price": 85, "country": "PT"}]


def test_the_manuals_example_needs_only_the_library_and_scores_as_a_host_on_vectors(
    released_site, tmp_path
):
    version = released_site.pointer.live_version
    (tmp_path / "model.pb").write_bytes(released_site.store.read(model_key(version)).data)
    example = re.search(r"(?s)```java\n(.*?)```", (ROOT / "docs/embedding.md").read_text())[1]
    (tmp_path / "Rank.java").write_text(example)
    [library] = ROOT.glob("scorer/library/target/rankloop-scorer-*.jar")
    printed = subprocess.check_output(
        ["java", "-cp", library, "Rank.java"], cwd=tmp_path, text=True
    )
    with host_of(released_site) as host:
        host.await_model(version)
        served = host.http.post("/score", json={"rows": ROWS}).json()["scores"]
    assert len(example.strip().splitlines()) <= 10
    assert [float(score) for score in printed.split()] == pytest.approx(served, abs=1e-4)
    assert "scoring with the Vector API" in host.log.read_text()
