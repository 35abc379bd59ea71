"""The places that a site's logs come from. One catalog holds the files of them all."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from rankloop_core.config import Config
from rankloop_core.config.tables import ActionTable, Logs
from rankloop_core.log_files import LogFolder
from rankloop_core.store import open_store

T = TypeVar("T")

_PREFIX = re.compile(r"(clicks|bookings|hosts):|")


@dataclass(frozen=True)
class Feed:
    name: Literal["logs", "clicks", "bookings", "hosts"]
    table: Logs | ActionTable
    """Where its files lie, and how they are read."""
    from_hosts: bool = False
    """Then its folder need not exist: a new site has no events, and old ones may be deleted."""
    hosts_folder: str | None = None
    """Where its path may reach hosts' events, which are none of its files."""

    def own_files(self, found: LogFolder) -> LogFolder:
        if not self.hosts_folder:
            return found
        others = open_store(self.hosts_folder).address().rstrip("/") + "/"
        own = (e for e in found.entries if not found.files.address(e.key).startswith(others))
        return replace(found, entries=tuple(own))

    @property
    def setting(self) -> str:
        return "logs.path" if self.name == "logs" else f"logs.{self.name}.path"

    @property
    def time(self) -> str | None:
        """The column that tells a row's day. None for events, which no table holds."""
        if isinstance(self.table, ActionTable):
            return self.table.time
        return None if self.table.is_events else self.table.columns.time

    @property
    def prefix(self) -> str:
        """Of its files' names in the catalog and in messages, as in "clicks:03-04.csv"."""
        return "" if self.name == "logs" else f"{self.name}:"


def feeds_of(config: Config) -> list[Feed]:
    logs = config.logs
    apart = config.reads_hosts and not config.logs_come_from_hosts
    feeds = [
        Feed("logs", logs, config.logs_come_from_hosts, config.hosts_folder if apart else None)
    ]
    for table in logs.action_tables:
        with_nulls = table.model_copy(update={"null": logs.null + table.null})
        feeds.append(Feed("clicks" if table.kind == "click" else "bookings", with_nulls))
    if apart:
        events = {"format": "events", "path": config.hosts_folder, "drop": logs.drop}
        feeds.append(Feed("hosts", Logs.model_validate(events), from_hosts=True))
    return feeds


def files_of(feed: Feed, by_name: Mapping[str, T]) -> dict[str, T]:
    """The feed's own, by their names in its folder."""
    return {
        name.removeprefix(feed.prefix): file
        for name, file in by_name.items()
        if prefix_of(name) == feed.prefix
    }


def prefix_of(name: str) -> str:
    """That of the feed to which a file or a page of the catalog belongs."""
    return next(_PREFIX.finditer(name))[0]
