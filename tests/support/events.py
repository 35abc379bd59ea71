"""Events written by hand, through the Protobuf definition."""

import gzip
import uuid
from datetime import UTC, datetime

from google.protobuf.json_format import MessageToJson, ParseDict

from rankloop_core.proto.events_pb2 import Event
from rankloop_core.store import layout
from tests.support.site import march


def events_layout(site, **window):
    """Events in the site's logs/, and a window of days 1 to 9."""
    roles = dict.fromkeys(site.config.logs.columns.model_dump())
    site.configure(
        logs={"format": "events", "path": "logs", "columns": roles},
        features={"numeric": ["price"], "categorical": ["city"], "static": []},
        window={"train_days": 6, "holdout_days": 1, "label_wait_days": 2, **window},
    )
    return site


def event(id_, day, hour, guest, **kind):
    time = datetime(2026, 3, day, hour, tzinfo=UTC).isoformat()
    return MessageToJson(
        ParseDict({"id": id_, "time": time, "guest": guest, **kind}, Event()), indent=None
    )


def search(id_, day, hour=10, guest="g", listings="ab", teams=(), **fields):
    results = [
        {"listing": listing, "position": at + 1, "values": {"price": 10 * (at + 1)}}
        | ({"team": teams[at]} if teams else {})
        for at, listing in enumerate(listings)
    ]
    return event(
        id_, day, hour, guest, search={"request": {"city": "Kyoto"}, "results": results, **fields}
    )


def click(id_, day, search, listing, hour=11):
    return event(id_, day, hour, "", click={"search": search, "listing": listing})


def booking(id_, day, listing, hour=12, guest="g", **fields):
    return event(id_, day, hour, guest, booking={"listing": listing, **fields})


def cancellation(id_, day, booking):
    return event(id_, day, 13, "", cancellation={"booking": booking})


def write_events(site, lines, name="events.jsonl"):
    (site.folder / "logs" / name).write_text("\n".join(lines))


def ship(site, day, *lines):
    """As a host does."""
    key = layout.EVENTS(day=march(day), name=f"{uuid.uuid4()}.jsonl")
    site.store.create(key, gzip.compress("".join(f"{line}\n" for line in lines).encode()))
    return key
