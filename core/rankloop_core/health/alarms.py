"""What counts as a fault or a warning. Pure functions of an overview: start at `health_of`."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile

from rankloop_core.health.answer import Alarm, Health
from rankloop_core.health.overview import Overview
from rankloop_core.records.failures import WHOLE_RUN, Repair
from rankloop_core.records.hosts import hosts_behind, named
from rankloop_core.records.prices import price_fallback
from rankloop_core.records.verdict import Verdict
from rankloop_core.wording import counted, moment


def health_of(seen: Overview) -> Health:
    """Causes come before what follows from them: a red run before the old model that it leaves."""
    if not seen.found:
        return unreadable(
            f"There is nothing of rankloop's at {seen.place}. Check its mount or its bucket, and "
            'the config\'s "store". If this is a new store, the first run fills it.',
            seen.now,
        )
    of_hosts = _lost_hosts, _lagging_hosts, _readings
    checks = _records, _runs, *of_hosts, _model_age, _pause, _gate, _prices
    return Health(at=seen.now, alarms=tuple(alarm for check in checks for alarm in check(seen)))


def unreadable(cause: str, now: datetime) -> Health:
    """Nothing else is known then, so nothing else is said."""
    alarm = Alarm(check="store", cause="The store cannot be read.", next_step=cause)
    return Health(at=now, alarms=(alarm,))


def next_push(seen: Overview) -> str:
    """How the next model gets to guests, once promotion is not paused."""
    if waiting := seen.unpushed:
        return f'run or clear "push" for {waiting.day}, or wait for the next run'
    return "the next run pushes its candidate, if that passes the gate"


def _records(seen: Overview) -> Iterator[Alarm]:
    if seen.unreadable:
        cause = f"{counted(len(seen.unreadable), 'record')} in the store cannot be read."
        yield Alarm(check="store", cause=cause, next_step=seen.unreadable[0])
    if (live := seen.pointer.live_version) in seen.pruned:
        yield Alarm(
            check="store",
            cause=f"The live model {live} is gone from the store, so a new host cannot load it.",
            next_step=f"Restore models/{live}/ from a backup, or roll back.",
        )
    for erasure in seen.unfinished_erasures:
        cause = "Guests who were to be erased may still be in the store."
        yield Alarm(check="store", severity="warning", cause=cause, next_step=str(erasure))


def _runs(seen: Overview) -> Iterator[Alarm]:
    """A run that was killed, or never began, records no failure. Its verdict is missed instead."""
    for failure in seen.red:
        what = f"The run of {failure.day}" if failure.day else "The rollout's decision"
        where = f' at "{failure.stage}"' if failure.day and failure.stage != WHOLE_RUN else ""
        since = f" It first failed for {failure.first_day}."
        yield Alarm(
            check="runs",
            cause=f"{what} failed{where}, on {moment(failure.at)}."
            + (since if failure.first_day != failure.day else ""),
            next_step=failure.cause,
            repairs=failure.repairs,
            report_key=failure.report_key,
        )
    if not (seen.verdicts and seen.limits.scheduled) or any(each.day for each in seen.red):
        return
    judged = seen.verdicts[0].day
    # Today has not ended, and yesterday's run has all of today.
    if (missed := (seen.now.date() - judged).days - 2) > 0:
        yield Alarm(
            check="runs",
            severity="critical" if missed >= seen.limits.watch.stalled_days else "warning",
            cause=f"No run has come as far as the gate since that of {judged}.",
            next_step="See whether the last run was killed or still waits, and that Airflow or "
            'cron starts one each day. By hand, use "rankloop run --day" on newer logs.',
        )


def _lost_hosts(seen: Overview) -> Iterator[Alarm]:
    """Pods are lost and replaced every day, so that is a fault only if too few are left."""
    hosts, lost, pointer = seen.fleet.reporting, seen.fleet.lost, seen.pointer
    # Only hosts serve a holdback or an experiment, so those call for one.
    had_hosts = bool(lost or pointer.holdback or pointer.experiment)
    needed = max(seen.limits.watch.min_hosts, int(had_hosts))
    gone = named([f"{host.host}, last heard on {moment(host.reported_at)}" for host in lost])
    gone = f"{counted(len(lost), 'host')} lost: {gone}." if lost else ""
    if len(hosts) < needed:
        few = f"Too few hosts report: {len(hosts)} of at least {needed}."
        yield Alarm(
            check="hosts",
            cause=f"{few if hosts else 'No host reports.'} {gone}".strip(),
            next_step="Start the missing ones, or check that they can write to the store. "
            "If a lost host is not meant to come back, delete its file in the store's hosts/.",
        )
    elif lost:
        yield Alarm(
            check="hosts",
            severity="warning",
            cause=gone,
            next_step="A lost host died, or cannot reach the store. If it has been replaced there "
            "is nothing to do, and this goes after a day.",
        )


def _lagging_hosts(seen: Overview) -> Iterator[Alarm]:
    hosts, moves = seen.fleet.reporting, seen.pointer.recent
    if behind := hosts_behind(seen.pointer, hosts):
        minutes = seen.limits.hosts_deadline_minutes
        if moves and seen.now - moves[-1].at < timedelta(minutes=minutes):
            step = f"The model has just changed, and they have {minutes:g} minutes to load it."
            yield Alarm(check="hosts", severity="warning", cause=f"{behind}.", next_step=step)
        else:
            step = "Read their logs, then fix or stop them. If none can load the model, roll back."
            yield Alarm(check="hosts", cause=f"Hosts disagree. {behind}.", next_step=step)
    elif faults := [f"{host.host} ({host.error})" for host in hosts if host.error]:
        cause = f"Hosts report a fault: {len(faults)} of {len(hosts)}, such as {faults[0]}."
        yield Alarm(check="hosts", cause=cause, next_step="Read their logs, and fix it.")


def _readings(seen: Overview) -> Iterator[Alarm]:
    lift, result = seen.readings.lift, seen.readings.experiment
    if lift and not lift.sample_ratio_ok:
        yield Alarm(
            check="hosts",
            severity="warning",
            cause="The holdback's size does not fit its share, so logs are lost or hosts disagree.",
            next_step="Check that every host ships its events. Meanwhile the lift is unknown, and "
            "a model that loses to the holdback is not rolled back.",
        )
    if result and result.fault:
        yield Alarm(
            check="promotion",
            severity="warning",
            cause=f"The experiment has a fault. {result.fault}",
            next_step="A canary is withdrawn by itself. End any other experiment with "
            '"rankloop experiment stop".',
        )


def _model_age(seen: Overview) -> Iterator[Alarm]:
    live, limit = seen.pointer.live, seen.limits.watch.max_age_days
    if seen.tries_candidates(limit):
        return
    step = "See where the last runs stopped, and what the gate said."
    if seen.is_starting:
        cause, step = "No model is live yet, as none could be trained.", str(seen.verdicts[0])
        yield Alarm(check="model_age", severity="warning", cause=cause, next_step=step)
    elif seen.is_new:
        cause = "No run has come as far as the gate yet."
        step = 'Once a day has logs, switch the daily DAG on or use "rankloop run --day".'
        yield Alarm(check="model_age", severity="warning", cause=cause, next_step=step)
    elif live is None:
        yield Alarm(check="model_age", cause="No model is live.", next_step=step)
    elif (age := seen.age_days or 0) > limit:
        cause = (
            f"The live model is too old: {live.version} is from {live.day}, {age:,} days ago, "
            f"and the limit is {limit}."
        )
        yield Alarm(check="model_age", cause=cause, next_step=step)


def _pause(seen: Overview) -> Iterator[Alarm]:
    """A verdict deploys nothing, so one that says promote must not pass for a new model."""
    waiting = seen.unpushed
    unpushed = waiting and f"The gate said promote for {waiting.day}, but nothing was pushed."
    if pause := seen.pointer.paused:
        days = (seen.now - pause.at).days
        is_stalled = days >= seen.limits.watch.stalled_days
        state = f"has been paused for {counted(days, 'day')}" if is_stalled else "is paused"
        yield Alarm(
            check="promotion",
            severity="critical" if is_stalled else "warning",
            cause=f"Promotion {state}. {pause} {unpushed or ''}".strip(),
            next_step=f'Once the cause is fixed, use "resume". Then {next_push(seen)}.',
            repairs=(Repair(command="resume"),),
        )
    elif unpushed and not seen.pointer.experiment:
        step = f"If the run is not waiting for an approval, {next_push(seen)}."
        yield Alarm(check="promotion", severity="warning", cause=unpushed, next_step=step)


def _gate(seen: Overview) -> Iterator[Alarm]:
    limit = seen.limits.watch.stalled_days
    on_trial = seen.tries_candidates(limit)

    def is_refused(verdict: Verdict) -> bool:
        if seen.outcome_of(verdict) in ("live", "was live"):  # after a canary, or an override
            return False
        return verdict.verdict != "promote" and not (on_trial and verdict.may_be_tried)

    refused = list(takewhile(is_refused, seen.verdicts))
    if len(refused) >= limit and not seen.is_starting:
        yield Alarm(
            check="promotion",
            cause=f"Promotion has been held for {len(refused)} days.",
            next_step=f"Read the report of {refused[0].day}. {refused[0]}",
            report_key=refused[0].report_key,
        )


def _prices(seen: Overview) -> Iterator[Alarm]:
    pricing = seen.limits.pricing
    if pricing and (cause := price_fallback(seen.prices, pricing, seen.now.date())):
        yield Alarm(check="prices", cause=cause, next_step='The last run\'s "price" says why.')
