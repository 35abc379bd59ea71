"""RankLens's events, with its 20 minutes stretched to 30 days."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Event = dict[str, Any]

_START, _LENGTH = datetime(2026, 3, 1, tzinfo=UTC), timedelta(30)
_TO_CLICK = timedelta(seconds=5)  # as in the file


@dataclass(frozen=True)
class Ranking:
    time: datetime
    event: Event
    clicks: Sequence[Event]

    @property
    def click_time(self) -> datetime:
        return self.time + _TO_CLICK


def read(file: Path) -> tuple[list[Event], list[Ranking]]:
    """The items, and the rankings in their order, evenly spaced."""
    by_kind, clicks = defaultdict(list), defaultdict(list)
    with gzip.open(file) as lines:
        for event in map(json.loads, lines):
            by_kind[event["event"]].append(event)
    for click in by_kind["interaction"]:
        clicks[click["ranking"]].append(click)
    shown = sorted(by_kind["ranking"], key=lambda event: int(event["timestamp"]))
    times = [
        (_START + _LENGTH * at / len(shown)).replace(microsecond=0) for at in range(len(shown))
    ]
    return by_kind["item"], [
        Ranking(time, event, clicks[event["id"]]) for time, event in zip(times, shown, strict=True)
    ]


def lines(items: Sequence[Event], rankings: Sequence[Ranking]) -> Iterator[str]:
    """In Metarank's format, where only the times have changed."""
    timed = [(_START, item) for item in items]
    for ranking in rankings:
        timed.append((ranking.time, ranking.event))
        timed += [(ranking.click_time, click) for click in ranking.clicks]
    for time, event in timed:
        yield json.dumps(event | {"timestamp": str(round(time.timestamp() * 1000))}) + "\n"
