"""Gives the first 80% of the rankings to `init` and `run`, and replays the rest through a host."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import httpx
import numpy as np
import typer

from benchmarks.ranklens.events import Event, Ranking, lines, read
from rankloop_core.ndcg import ndcg
from rankloop_core.scratch import scratch_folder
from rankloop_deploy.jar import start_host

_SHARE = 0.8
_PATIENCE_SECONDS = 120


def main(
    file: Annotated[Path, typer.Argument(help="RankLens's events.jsonl.gz.")],
    validation: Annotated[bool, typer.Option(help="Split the first 80% in the same way.")] = False,
    settings: Annotated[str, typer.Option(help="TOML to add to what init writes.")] = "",
) -> None:
    items, rankings = read(file)
    rankings = rankings[: round(_SHARE * len(rankings))] if validation else rankings
    cut = round(_SHARE * len(rankings))
    with scratch_folder() as site:
        (site / "events.jsonl").write_text("".join(lines(items, rankings[:cut])))
        written = _rankloop(site, "init", "events.jsonl")
        with (site / "rankloop.toml").open("a") as config:
            config.write(f"\n{settings}\n")
        ran = _rankloop(site, "run", "--day", written["day"])
        if not ran["live"]:
            raise SystemExit(f"No model is live: {ran['reasons']}")
        figures = served(site, items, rankings[cut:])
    print(json.dumps(figures | {"validation": validation, "behaviour": written["behaviour"]}))


def served(site: Path, items: Sequence[Event], rankings: Sequence[Ranking]) -> dict[str, Any]:
    """The host starts with no guest's history, as it would on its first day."""
    values = {item["item"]: {f["name"]: f["value"] for f in item["fields"]} for item in items}
    flags = [f"--{name}={site / name}" for name in ("cache", "spool")]
    flags += [f"--config={site / 'rankloop.toml'}", "--simulated-clock"]
    java, url = start_host(site / "host.log", *flags)
    with java, httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        try:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not http.get("/ready").is_success and time.monotonic() < deadline:
                time.sleep(0.2)
            pages = [_replayed(http, ranking, values) for ranking in rankings]
        finally:
            java.terminate()
    own, shown = zip(*pages, strict=True)
    logged = [[item["id"] for item in ranking.event["items"]] for ranking in rankings]
    return {
        "ndcg": _mean_ndcg(rankings, own),
        "ndcg_as_shown": _mean_ndcg(rankings, shown),
        "ndcg_as_logged": _mean_ndcg(rankings, logged),
        "rankings": len(rankings),
        "not_the_models": sum(first != second for first, second in pages),
    }


def _replayed(
    http: httpx.Client, ranking: Ranking, values: Mapping[str, Event]
) -> tuple[list[str], list[str]]:
    """The model's page and the guest's, which differ if that is shuffled or in the holdback."""
    event, ids = ranking.event, [item["id"] for item in ranking.event["items"]]
    candidates = [{"listing": each, "values": values.get(each, {})} for each in ids]
    body = {"id": event["id"], "guest": event["user"], "candidates": candidates}

    def post(path: str, sent: Event, now: str) -> Any:
        return http.post(path, json=sent, headers={"Simulated-Time": now}).raise_for_status().json()

    own = shown = post("/rank", body, ranking.time.isoformat())
    if shown["randomised"] or shown["model"] == "engine":
        own = post("/rank", body | {"ranker": "live"}, ranking.time.isoformat())
    clicks = [
        {"id": click["id"], "click": {"search": event["id"], "listing": click["item"]}}
        for click in ranking.clicks
    ]
    if clicks:
        post("/events", {"events": clicks}, ranking.click_time.isoformat())
    return [r["listing"] for r in own["results"]], [r["listing"] for r in shown["results"]]


def _mean_ndcg(rankings: Sequence[Ranking], pages: Sequence[list[str]]) -> float:
    """At 10, over the rankings that have a click."""
    search = np.repeat(np.arange(len(pages)), list(map(len, pages)))
    clicked = [
        any(click["item"] == listing for click in ranking.clicks)
        for ranking, page in zip(rankings, pages, strict=True)
        for listing in page
    ]
    return round(float(np.nanmean(ndcg(search, clicked, -np.arange(len(search)), k=10))), 4)


def _rankloop(site: Path, *arguments: str) -> Any:
    command = [str(Path(sys.executable).with_name("rankloop")), *arguments, "--json"]
    done = subprocess.run(command, cwd=site, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise SystemExit(f"{arguments[0]} failed: {done.stdout.decode()}")
    return json.loads(done.stdout)


if __name__ == "__main__":
    typer.run(main)
