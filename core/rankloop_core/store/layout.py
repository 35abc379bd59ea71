"""The store's layout: every key that rankloop reads or writes is spelt here, and only here."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property

_DIGEST = "[0-9a-f]{16}"
_PATTERNS = {"day": r"\d{4}-\d\d-\d\d", "digest": _DIGEST, "version": _DIGEST}


@dataclass(frozen=True)
class Key:
    """One kind of object in the store.

    >>> RUN(day="2026-03-04", run="ab12")
    'runs/2026-03-04/ab12/run.json'
    >>> RUN.folder(day="2026-03-04"), RUN.parse("runs/2026-03-04/ab12/run.json")
    ('runs/2026-03-04/', {'day': '2026-03-04', 'run': 'ab12'})
    """

    template: str

    def __call__(self, **fields: object) -> str:
        return self.template.format(**fields)

    def folder(self, **fields: object) -> str:
        """The deepest folder that these fields settle, as a prefix to list."""
        open_field = (f"{{{name}}}" for name in self._fields if name not in fields)
        settled = self.template.partition(next(open_field, "\0"))[0]
        return settled[: settled.rfind("/") + 1].format(**fields)

    def parse(self, key: str) -> dict[str, str] | None:
        """The key's fields, or None if it is of another kind."""
        found = self._pattern.fullmatch(key)
        return found.groupdict() if found else None

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        groups = {name: f"(?P<{name}>{_PATTERNS.get(name, '[^/]+')})" for name in self._fields}
        return re.compile(self.template.replace(".", r"\.").format(**groups))

    @property
    def _fields(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.template)


# Written by hosts.
EVENTS = Key("events/day={day}/{name}.gz")
HOST_REPORT = Key("hosts/{host}.json")

# The rows of users' files, as text. For a file that is gone, this is the only copy.
CATALOG = Key("extracted/catalog.json")
CATALOG_PAGE = Key("extracted/catalog/{digest}.json.gz")
INBOX = Key("extracted/inbox/{digest}.json")
PIECE = Key("extracted/rows/day={day}/{digest}-{epoch}.parquet")
LISTING_PIECE = Key("extracted/listing-rows/day={day}/{digest}-{epoch}.parquet")
LISTING_FILES = Key("extracted/listings/{table}/files.json")
LISTING_VERSIONS = Key("extracted/listings/{table}/{digest}.parquet")
LISTING_CHECKPOINT = Key("extracted/listings/checkpoints/{day}-{digest}.parquet")
QUARANTINE = Key("quarantine/day={day}/{name}.parquet")
ORPHANS = Key("quarantine/day={day}/orphans-{digest}.parquet")

# Derived from those, by day.
ACTIONS = Key("actions/day={day}/{digest}.parquet")
PARTITION = Key("impressions/day={day}/{digest}.parquet")
MERGE = Key("impressions/day={day}/merges/{digest}.json")
CROSSING = Key("impressions/day={day}/crossings/{digest}.json")
CREDITED = Key("impressions/day={day}/merges/{digest}.credited.parquet")
DATASET = Key("datasets/day={day}/{digest}.json")
BLOCKS = Key("datasets/day={day}/{digest}.tfrecord")
STATIC_TABLE = Key("datasets/day={day}/{digest}.static.pb")
PROFILE = Key("profiles/day={day}/{digest}.npz")
SERVED_SCORES = Key("profiles/day={day}/{digest}.json")
SUITE_DAY = Key("profiles/day={day}/{digest}.suite.json")
PLAN = Key("plans/day={day}/{digest}.json")
VECTORS_MANIFEST = Key("signals/coview/day={day}/{version}.json")
VECTORS = Key("signals/coview/day={day}/{version}.pb")
RATE_COUNTS = Key("signals/counts/day={day}/{digest}.parquet")
RATE_TABLE = Key("signals/rates/day={day}/{version}.pb")
SERVED_SIGNALS = Key("signals/served/day={day}/{digest}.json")
PRICE_VERDICT = Key("signals/prices/day={day}/{version}.json")
PRICE_TABLE = Key("signals/prices/day={day}/{version}.pb")

# Runs, and what people decided about them.
CURRENT_RUN = Key("runs/{day}/current.json")
RUN = Key("runs/{day}/{run}/run.json")
STAGE_RESULT = Key("runs/{day}/{run}/{name}.json")
VERDICT = Key("runs/{day}/{run}/verdict-{against}.json")
FAILURES = Key("runs/failures.json")
CHECKS_SECTION = Key("checks/{day}/{run}/{name}.html")
CHECKED_DAYS = Key("checks/days.json")
REPORT = Key("reports/{day}/{run}/{name}.html")
ACCEPTANCES = Key("decisions/acceptances.json")
EXCLUSIONS = Key("decisions/exclusions.json")
READINGS = Key("decisions/readings.json")
REFUSED_SNAPSHOT = Key("decisions/refused-snapshot.json")
ERASURES = Key("decisions/erasures.json")
USAGE = Key("decisions/usage.json")
FOLDER_USAGE = Key("decisions/usage-by-folder.json")
POINTER_LOG = Key("registry/log/{last}-{digest}.json")

# What hosts pull.
POINTER = Key("registry/pointer.json")
ERASED = Key("registry/erased.json")
MODEL = Key("models/{version}/model.pb")
MODEL_MANIFEST = Key("models/{version}/manifest.json")
CURVES = Key("models/{version}/curves.tfevents")  # TensorBoard finds its files by "tfevents"
SNAPSHOT = Key("snapshots/{version}/snapshot.pb")
CURRENT_PRICES = Key("signals/prices/current.json")
CURRENT_RATES = Key("signals/rates/current.json")

S3_PROBE = Key("conditional-write-probe")
DOCTOR_PROBE = Key("doctor/{name}")

DERIVED = (ACTIONS, PARTITION, MERGE, CROSSING, CREDITED, DATASET, BLOCKS, STATIC_TABLE,
           PROFILE, SERVED_SCORES, SUITE_DAY, PLAN, VECTORS_MANIFEST, VECTORS,
           RATE_COUNTS, RATE_TABLE, SERVED_SIGNALS, PRICE_VERDICT, PRICE_TABLE)  # fmt: skip
"""What a stage can make again, so `prune` may delete it."""

FIRST_PIECE = Key("extracted/sources/{source}/{kind}/{day}-{digest}.parquet")
SWEPT = (
    CATALOG_PAGE,
    INBOX,
    PIECE,
    LISTING_PIECE,
    # Beside a catalog of format 1. Its pieces stay where they are for as long as they are in use.
    FIRST_PIECE,
    Key("extracted/sources/{source}/manifest.json"),
    Key("extracted/receipts/{digest}.json"),
    Key("extracted/crossings/{digest}.json"),
)
"""What may be deleted unless the catalog names it."""

OF_GUESTS = (EVENTS, PIECE, FIRST_PIECE, QUARANTINE, ACTIONS, PARTITION, CREDITED, BLOCKS,
             RATE_COUNTS)  # fmt: skip
"""What has a row for each of a day's searches or actions."""

DAILY = frozenset(kind.folder() for kind in (EVENTS, PIECE, LISTING_PIECE, RUN))
"""What gains a folder each day, and by default never loses one."""

VERSIONED = (MODEL, MODEL_MANIFEST, CURVES, SNAPSHOT)

FOLDERS = frozenset(
    key.template.partition("/")[0] for key in list(globals().values()) if isinstance(key, Key)
)
"""The names at the top of a store."""


def day_of_guest_data(key: str) -> date | None:
    """None for a key of another kind. What events say of listings is not about guests.

    >>> day_of_guest_data("events/day=2026-03-04/a.gz"), day_of_guest_data(POINTER())
    (datetime.date(2026, 3, 4), None)
    """
    fields = next(filter(None, (kind.parse(key) for kind in OF_GUESTS)), None)
    return date.fromisoformat(fields["day"]) if fields and fields.get("kind") != "listing" else None
