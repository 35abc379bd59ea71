"""States of a store, for the watch and the status page to look at."""

from datetime import UTC, datetime, timedelta

from rankloop_core.records.hosts import HostReport
from rankloop_core.records.pointer import Move, Pointer, Release
from rankloop_core.records.readings import Readings
from rankloop_core.records.verdict import Comparison, Evidence, Verdict
from rankloop_dags.monitoring.overview import Overview
from tests.support.site import march

NOW = datetime(2026, 3, 20, 12, tzinfo=UTC)


def overview(live_day=19, action="promote", hours_ago=10, hosts=(), verdicts=(), text="text"):
    """Model "aa" is live. `hosts` lists their models; `verdicts` go back from 19 March."""
    live = Release(version="aa", sha256="", day=march(live_day), run="r", verdict_key="k")
    at = NOW - timedelta(hours=hours_ago)
    move = Move(id="m", action=action, live=live, previous=None, by=text, at=at, reason=text)
    return Overview(
        now=NOW,
        pointer=Pointer(revision=1, live=live, history=(move,)),
        readings=Readings(),
        hosts=tuple(
            HostReport(
                host=f"{text}{n}",
                model=model,
                error=None if model == "aa" else text,
                reported_at=NOW,
                expires_at=NOW,
            )
            for n, model in enumerate(hosts)
        ),
        verdicts=tuple(verdict(19 - n, outcome, text) for n, outcome in enumerate(verdicts)),
    )


def verdict(day, outcome, reason="text", ndcg=0.5, baseline=0.5):
    compared = Comparison(candidate=ndcg, baseline=baseline, change=0, low=0, high=0)
    evidence = Evidence(
        searches=1,
        skipped=0,
        units=1,
        eta=1,
        eta_source="config",
        weighted=compared,
        plain=compared,
    )
    return Verdict(
        verdict=outcome,
        reasons=(reason,),
        evidence=evidence,
        day=march(day),
        run="r",
        candidate="bb",
        sha256="",
        against="aa",
        judged_at=NOW,
    )
