"""What the watch fails on. Pure functions: each gives the cause and the next step, or None."""

from datetime import timedelta
from itertools import takewhile

from rankloop_core.config.airflow import AirflowSettings
from rankloop_core.records.verdict import Verdict
from rankloop_dags.monitoring.overview import Overview
from rankloop_dags.monitoring.readiness import hosts_awaited


def model_age(seen: Overview, settings: AirflowSettings) -> str | None:
    """No model is live, or the live one is too old, and no successor is on trial."""
    live, limit = seen.pointer.live, settings.watch.max_age_days
    if seen.tries_candidates(limit):
        return None
    if live is None:
        return "No model is live. Open the daily DAG's last run and see where it stopped."
    if seen.age_days and seen.age_days > limit:
        return (
            f"The live model is too old: {live.version} is from {live.day}, {seen.age_days} days "
            f"ago, and the limit is {limit}. See whether the daily DAG is paused, and where its "
            "last runs stopped."
        )
    return None


def hosts(seen: Overview, settings: AirflowSettings) -> str | None:
    """Too few hosts report, or some lag behind the live model, or some report a fault."""
    if len(seen.hosts) < settings.watch.min_hosts:
        return (
            f"Too few hosts report: {len(seen.hosts)} of at least {settings.watch.min_hosts}. "
            "Start the missing ones, or check that they can write to the store."
        )
    grace = timedelta(minutes=settings.wait.hosts_deadline_minutes)
    moves = seen.pointer.history
    behind = hosts_awaited(seen.pointer, seen.hosts)
    if behind and not (moves and seen.now - moves[-1].at < grace):
        return f"Hosts disagree. {behind}.\nRead their logs, then fix or stop them."
    if not behind and (faulty := [host for host in seen.hosts if host.error]):
        return (
            f"Hosts report a fault: {len(faulty)} of {len(seen.hosts)}, such as {faulty[0].host} "
            f"({faulty[0].error}).\nThe status page lists them. Read their logs, and fix it."
        )
    return None


def promotion(seen: Overview, settings: AirflowSettings) -> str | None:
    """Promotion has been paused, or no candidate has passed the gate, for too many days."""
    limit = settings.watch.stalled_days
    if (pause := seen.pointer.paused) and (days := (seen.now - pause.at).days) >= limit:
        return (
            f"Promotion has been paused for {days} days, since {pause.by} rolled back "
            f"({pause.reason}). Trigger the resume DAG once the cause is fixed."
        )
    on_trial = seen.tries_candidates(limit)

    def is_refused(verdict: Verdict) -> bool:
        return verdict.verdict != "promote" and not (on_trial and verdict.may_be_tried)

    refused = list(takewhile(is_refused, seen.verdicts))
    if len(refused) >= limit:
        return (
            f"Promotion has been held for {len(refused)} days. On {refused[0].day}: {refused[0]}\n"
            'The Report button of that day\'s "gate" has the evidence.'
        )
    return None
