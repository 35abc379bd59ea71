"""A few days of the loop on the simulated marketplace, ending with a search on a Java host."""

import json
import logging
import os
import re
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from rankloop_core.config import Config, load_config
from rankloop_core.errors import RankloopError, UsageError
from rankloop_core.store import open_store
from rankloop_deploy.jar import jar_command
from rankloop_sandbox import site
from rankloop_sandbox.marketplace import Marketplace
from rankloop_tasks.run import run_day

FIRST_DAY = date(2026, 3, 1)

_HISTORY_DAYS = 3
_RESULTS_SHOWN = 8
_HOST_START_SECONDS = 60

# Loopback is never reached through a proxy, whatever the environment says.
_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def demo(folder: Path, searches: int) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new folder for the demo.")
    out = Console(highlight=False, markup=False, soft_wrap=True)
    config = load_config(site.write_config(folder))
    store, market = open_store(config.store), Marketplace()
    days = [FIRST_DAY + timedelta(offset) for offset in range(_HISTORY_DAYS + 3)]
    *history, first, second, third = days
    for logger in ("rankloop_model", "rankloop_tasks.logs"):
        logging.getLogger(logger).setLevel(logging.WARNING)

    out.print(
        f"A simulated marketplace logs {searches:,} searches a day. All figures are simulated."
    )
    for day in history:
        site.write_log(folder, day, market.day(day, searches))
    for day, title, sabotaged in (
        (first, "the first model must beat random order", False),
        (second, "a faulty release logs prices in cents", True),
        (second, "on-call mends the log and runs the day again", False),
        (third, "another day, another candidate", False),
    ):
        out.rule(f"{day}: {title}")
        impressions = market.day(day, searches)
        site.write_log(
            folder, day, site.with_prices_in_cents(impressions) if sabotaged else impressions
        )
        ran = run_day(store, config, day, by="demo")
        out.print(str(ran), style="bold red" if ran.failures else "bold")
        if ran.failures:
            out.print(f"Nothing was trained, and {ran.live} stays live.")

    out.rule("A Java host ranks a new search with the live model")
    rows = market.day(third + timedelta(1), searches=1).drop_columns("shown_at").to_pylist()
    with _host(config, folder) as address:
        request = urllib.request.Request(f"{address}/score", json.dumps({"rows": rows}).encode())
        out.print(_ranking(rows, json.load(_http.open(request))))


@contextmanager
def _host(config: Config, folder: Path) -> Iterator[str]:
    """The address of a host that has loaded the live model."""
    log = folder / "host.log"
    options = f"--store={config.store}", "--port=0", f"--cache={folder / 'host'}"
    command = jar_command("serve", *options)
    tokenless = {name: value for name, value in os.environ.items() if name != "RANKLOOP_TOKEN"}
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors, env=tokenless) as host:
        try:
            yield _await_model(host, log)
        finally:
            host.terminate()


def _await_model(host: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + _HOST_START_SECONDS
    while host.poll() is None and time.monotonic() < deadline:
        time.sleep(0.1)
        if listening := re.search(r"listening on (\S+)\n", log.read_text()):
            try:
                _http.open(f"{listening[1]}/health").close()
            except urllib.error.HTTPError:  # 503 until it has a model
                continue
            return listening[1]
    raise RankloopError(f"The host did not get a model. It said:\n{log.read_text()}")


def _ranking(rows: list[dict[str, Any]], reply: dict[str, Any]) -> Table:
    title = f"{rows[0]['city']}, party of {rows[0]['guests']}, ranked by model {reply['model']}"
    table = Table(
        "#", "Listing", "Type", "Price", "Rating", "km", "Score", "Formula's #", title=title
    )
    ranked = sorted(zip(reply["scores"], rows, strict=True), key=lambda pair: -pair[0])
    for rank, (score, row) in enumerate(ranked[:_RESULTS_SHOWN], start=1):
        facts = row["listing_id"], row["room_type"], f"{row['price']:.0f}", row["rating"] or "new"
        table.add_row(
            *map(str, (rank, *facts, row["distance_km"], f"{score:.2f}", row["position"]))
        )
    return table
