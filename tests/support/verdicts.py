"""Verdicts as the gate would store them, for the tests of what reads them."""

from datetime import UTC, datetime

from rankloop_core.records.verdict import Comparison, Coverage, Evidence, Guard, Verdict
from tests.support.site import march

NOW = datetime(2026, 3, 20, 12, tzinfo=UTC)


def verdict(day, outcome="promote", *, coverage=None, ndcg=0.5, low=0, bookings_low=None, **fields):
    """On a candidate named after its day. No coverage stands for logs that hosts did not write."""
    compared = Comparison(candidate=ndcg, baseline=0.5, change=low, low=low, high=low)
    evidence = Evidence(
        searches=1,
        skipped=0,
        units=1,
        eta=1,
        eta_source="config",
        weighted=compared,
        plain=compared,
        bookings=compared.model_copy(update={"low": bookings_low or low}),
    )
    usual = {
        "reasons": ("because",),
        "evidence": evidence,
        "guards": (Guard(name="finite scores", outcome="passed", finding=""),),
        "coverage": None if coverage is None else Coverage(share=coverage, searches=100),
        "run": "r",
        "candidate": f"{day:02}",
        "sha256": "0",
        "against": None,
        "judged_at": NOW,
    }
    return Verdict(verdict=outcome, day=march(day), **usual | fields)
