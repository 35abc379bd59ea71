"""Travellers who search, click and book activities at a host, an hour at a time."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from rankloop_sandbox.cities import Floats, Ints
from rankloop_sandbox.client import Site, timestamp
from rankloop_sandbox.experiences.activities import CATEGORIES, LANGUAGES, Seats, make_activities
from rankloop_sandbox.experiences.travellers import (
    Outing,
    Traveller,
    appeal,
    make_travellers,
    search_for,
)
from rankloop_sandbox.guests import choose, click
from rankloop_sandbox.seasons import rhythm

_ACTIVITIES = 600
_AGAIN_SHARE = 0.65
_AGAIN_SOON_SHARE = 0.5
_SECONDS_A_CLICK = 40

Event = dict[str, Any]
Watcher = Callable[[str, Outing], None]
"""Is told each search's id, and what the traveller really wants."""


class Experiences:
    """The same seed and the same pages give the same events."""

    def __init__(self, first_day: date, searches: int, seed: int = 0) -> None:
        """`searches` is about how many a day sees, once travellers have begun to return."""
        of_supply, self._random = np.random.default_rng(seed).spawn(2)
        self.supply = Seats(make_activities(_ACTIVITIES, of_supply), first_day, of_supply)
        self._by_language = of_supply.normal(0, 0.3, (len(LANGUAGES), len(CATEGORIES)))
        self._index = {name: at for at, name in enumerate(self.supply.activities.id.tolist())}
        self._arrivals_an_hour = searches * (1 - _AGAIN_SHARE) / 24
        self._returning: dict[datetime, list[Traveller]] = defaultdict(list)

    @property
    def today(self) -> date:
        return self.supply.today

    def appeals(self, outing: Outing, activities: Ints) -> Floats:
        return appeal(outing, self.supply.activities, activities)

    def live_a_day(self, host: Site, watch: Watcher | None = None) -> int:
        """Returns how many bookings were made. The host should have this morning's snapshot."""
        random, bookings = self._random, 0
        for hour in (datetime.combine(self.today, time(at), UTC) for at in range(24)):
            count = random.poisson(self._arrivals_an_hour * rhythm(self.today, hour.hour))
            names = [f"t{hour:%Y%m%d%H}-{number}" for number in range(count)]
            arriving = make_travellers(names, self.today, self._by_language, random)
            events: list[Event] = []
            for number, who in enumerate(self._returning.pop(hour, []) + arriving):
                day = who.arrival + int(random.integers(who.nights + 1))
                name, outing = f"{hour:%Y%m%d%H}-{number}", Outing(who, day, random.normal(2, 1))
                events += self._visit(host, name, outing, hour)
                if watch:
                    watch(name, outing)
                self._maybe_return(who, hour)
            host.send(events)
            bookings += sum("booking" in event for event in events)
        self.supply.next_day()
        return bookings

    def _visit(self, host: Site, name: str, outing: Outing, hour: datetime) -> list[Event]:
        random, who = self._random, outing.traveller
        at = hour + timedelta(seconds=int(random.integers(3600)))
        page = host.search(search_for(outing) | {"id": name, "values": False}, at)
        ids = [result["listing"] for result in page["results"]]
        shown = np.array([self._index[listing] for listing in ids], np.int64)
        appeals = self.appeals(outing, shown)[None]
        clicked = click(appeals, random)
        # The snapshot is this morning's, and does not say how many seats are left.
        has_room = self.supply.left(shown, outing.day) >= who.party
        chosen = choose(appeals, clicked & has_room, np.array([outing.bar]), random)

        events = []
        for kind, places in (("click", clicked), ("booking", chosen)):
            for place in np.flatnonzero(places):
                at += timedelta(seconds=_SECONDS_A_CLICK)
                about = {"search": name, "listing": ids[place]}
                event = {"id": f"{kind}-{name}-{place}", "time": timestamp(at), "guest": who.guest}
                events.append(event | {kind: about})
        for activity in shown[chosen[0]]:
            self.supply.book(activity, outing.day, who.party)
        return events

    def _maybe_return(self, who: Traveller, hour: datetime) -> None:
        again, soon = self._random.random(2) < (_AGAIN_SHARE, _AGAIN_SOON_SHARE)
        when = hour + timedelta(hours=int(self._random.integers(*((1, 4) if soon else (12, 73)))))
        if again and when.toordinal() < who.arrival:
            self._returning[when].append(who)
