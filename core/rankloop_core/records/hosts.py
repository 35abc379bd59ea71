"""The reports that scorer hosts leave in the store.

A host that is stopped deletes its report. So one that has expired is of a host that was lost.
"""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from pydantic import AwareDatetime, ValidationError

from rankloop_core.records import Record, Value
from rankloop_core.records.pointer import FORMULA, Pointer
from rankloop_core.store import Store, layout

log = logging.getLogger(__name__)

_REMEMBERED = timedelta(days=1)
_NAMED = 10


class HostReport(Record):
    host: str
    model: str | None
    error: str | None = None
    snapshot: str | None = None
    experiment: str | None = None
    redis_prefix: str | None = None
    """How its keys begin, if it keeps guests' history in Redis."""
    reported_at: AwareDatetime
    expires_at: AwareDatetime


class Fleet(Value):
    reporting: tuple[HostReport, ...] = ()
    lost: tuple[HostReport, ...] = ()
    """In the last day. While no host reports, the last to be lost, however long ago."""


def read_fleet(store: Store, now: datetime) -> Fleet:
    """Opens only the last day's reports: each pod that is lost leaves one, under a new name."""
    entries, reports = store.entries(layout.HOST_REPORT.folder()), []
    last_write = max((entry.modified for entry in entries), default=now)
    for entry in entries:
        if last_write - entry.modified < _REMEMBERED and (stored := store.read(entry.key)):
            try:
                reports.append(HostReport.model_validate_json(stored.data))
            except ValidationError:
                log.warning("Ignoring %s: it is not a host's report.", store.address(entry.key))
    last_heard = max((report.reported_at for report in reports), default=now)
    recent = [report for report in reports if last_heard - report.reported_at < _REMEMBERED]
    return Fleet(
        reporting=tuple(report for report in reports if report.expires_at > now),
        lost=tuple(report for report in recent if report.expires_at <= now),
    )


def hosts_behind(pointer: Pointer, hosts: Sequence[HostReport]) -> str | None:
    """Names the hosts that do not serve what is live."""
    live = pointer.live_version or (FORMULA if pointer.has_formula else None)
    behind = [
        f"{host.host} has {host.model or 'no model'}" + (f" ({host.error})" if host.error else "")
        for host in hosts
        if host.model != live
    ]
    if not behind:
        return None
    count = f"{len(behind)} of {len(hosts)}"
    return f"{count} hosts do not serve {live or 'what is live'}: {named(behind)}"


def named(hosts: Sequence[str]) -> str:
    """The first few, for a message."""
    return "; ".join(hosts[:_NAMED]) + ("; and more" if hosts[_NAMED:] else "")
