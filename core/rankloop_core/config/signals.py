"""The [signals] table. Naming a signal's feature in [features] is what turns it on."""

from pydantic import Field, PositiveInt

from rankloop_core.config.columns import (
    EVENT_ROLES,
    RATES,
    ColumnName,
    Features,
    column_key,
    list_item,
    rate_features,
)
from rankloop_core.config.logs import LogLayout
from rankloop_core.config.section import Section

HISTORY_COLUMNS = ("history.clicked", "history.skipped")
"""Each holds a JSON list of listing ids, newest first."""
PARTIAL_HISTORY = "history.partial"
"""Logged as true if a host did not know the values of some listing in the guest's history."""
SIMILARITIES = ("coview.clicked", "coview.skipped")
"""The cosine to the listings in the history column of the same place."""
AFFINITY = "affinity."
SKIP_AFFINITY = "affinity.skipped."
KEY_ROLES = ("listing", "guest", "search")
"""The ids that a rate can be keyed by."""
OWN_PRICE = "pricing.own_price"
"""Logged beside a price that Smart Pricing has replaced."""


def is_personal(feature: str) -> bool:
    """Whether a feature is worked out from the guest's history."""
    return column_key(feature) in SIMILARITIES or column_key(feature).startswith(AFFINITY)


def is_derived(feature: str) -> bool:
    """Whether a feature is worked out from earlier behaviour, the guest's own or everyone's."""
    return is_personal(feature) or column_key(feature).startswith(RATES)


def derived_features(features: Features) -> list[str]:
    """The keys of the features that the stage `history` adds to the logs."""
    return [column_key(name) for name in features.numeric if is_derived(name)]


def personal_features(features: Features) -> list[str]:
    """The keys of the features that are worked out from the guest's history."""
    return [column_key(name) for name in features.numeric if is_personal(name)]


def affinity_columns(features: Features, prefix: str | None = None) -> list[str]:
    """The columns with an affinity: any, or that whose name has AFFINITY or SKIP_AFFINITY."""
    columns = []
    for name in personal_features(features):
        own = SKIP_AFFINITY if name.startswith(SKIP_AFFINITY) else AFFINITY
        if name.startswith(own) and prefix in (None, own):
            columns.append(name.removeprefix(own))
    return list(dict.fromkeys(columns))


def list_columns(features: Features) -> list[str]:
    """Those of them that are lists for certain, since some of their items are features."""
    lists = {column_key(found[0]) for found in map(list_item, features.numeric) if found}
    return [name for name in affinity_columns(features) if name in lists]


def uses_coview(features: Features) -> bool:
    return any(name in SIMILARITIES for name in personal_features(features))


def id_names(role: str, logs: LogLayout) -> list[str]:
    """What a signal may call one of KEY_ROLES. Events' ids have no name of the user's choosing."""
    plain = [role, f"{role}_id"] if logs.columns.listing == EVENT_ROLES["listing"] else []
    own = column_key(getattr(logs.columns, role) or EVENT_ROLES[role])
    return list(dict.fromkeys([own, EVENT_ROLES[role], *plain]))


def rate_column(name: str, logs: LogLayout) -> str:
    """A column of a rate's key. An id has the name that events give it, whatever the logs are."""
    key = column_key(name)
    return next((EVENT_ROLES[role] for role in KEY_ROLES if key in id_names(role, logs)), key)


def rate_columns(features: Features, logs: LogLayout) -> list[str]:
    """The columns that rates are keyed or grouped by, other than the ids."""
    named = (name for rate in features.rates for name in (*rate.by, *(rate.group or ())))
    ids = [name for role in KEY_ROLES for name in id_names(role, logs)]
    return [name for name in named if column_key(name) not in ids]


def compared_columns(features: Features, logs: LogLayout) -> list[str]:
    """The columns with an affinity, other than the listing's id."""
    return [name for name in affinity_columns(features) if name not in id_names("listing", logs)]


class HistorySettings(Section):
    clicks: int = Field(20, ge=1, le=100)
    skips: int = Field(20, ge=0, le=100)
    days: int = Field(14, ge=1, le=90)
    click_time: ColumnName | None = None
    click_delay_minutes: float = Field(1440, ge=0, le=10_080)


class CoviewSettings(Section):
    days: int = Field(28, ge=1, le=366)
    refresh_days: int = Field(7, ge=1, le=90)
    dimensions: int = Field(32, ge=2, le=256)
    window: int = Field(5, ge=1, le=50)
    epochs: PositiveInt = 5
    min_visits: PositiveInt = 3
    alike: tuple[ColumnName, ...] = ()


class PricingSettings(Section):
    opt_in: ColumnName = "smart_pricing"
    min_price: ColumnName = "min_price"
    max_price: ColumnName = "max_price"
    check_in: ColumnName = "check_in"
    nights: ColumnName = "nights"
    horizon_days: int = Field(180, ge=1, le=730)
    max_change: float = Field(0.2, gt=0, le=0.9)
    caution: float = Field(0.5, ge=0)
    max_regret: float = Field(0.15, ge=0, le=1)
    max_age_days: PositiveInt = 3


class SignalSettings(Section):
    history: HistorySettings = HistorySettings()
    coview: CoviewSettings = CoviewSettings()
    pricing: PricingSettings | None = None

    def logged_columns(self, logs: LogLayout, features: Features) -> list[str]:
        """What the derived features read in the logs, besides the columns of roles."""
        named = *compared_columns(features, logs), *self.coview.alike, self.history.click_time
        return [name for name in (*named, *rate_columns(features, logs)) if name]

    def require_columns(self, logs: LogLayout, features: Features) -> None:
        """Raises ValueError if the logs' roles or the features do not fit the signals in use."""
        for name in filter(is_derived, (*features.categorical, *features.static)):
            raise ValueError(f'"{name}" comes from behaviour: it is numeric and not static')
        for name in filter(is_derived, features.inputs.numeric):
            _require(name in features.numeric, f'an expression of "{name}"', "that as a feature")
        for name in filter(is_derived, features.derived):
            raise ValueError(f'"{name}" is named like a feature from behaviour. Rename it')
        _require_rates(logs, features)
        if self.coview != CoviewSettings():
            _require(uses_coview(features), "[signals.coview]", f"{SIMILARITIES[0]} in [features]")
        for name in personal_features(features):
            _require(logs.columns.guest, f'"{name}"', "logs.columns.guest")
            _require(logs.columns.clicked, f'"{name}"', "logs.columns.clicked")
        needed = self.logged_columns(logs, features)
        if self.pricing:
            _require(logs.columns.price, "[signals.pricing]", "logs.columns.price")
            _require(logs.columns.booked and logs.goal != "click", "[signals.pricing]", "bookings")
            needed += [name for _, name in self.pricing if isinstance(name, str)]
        for name in logs.drop:
            if column_key(name) in map(column_key, needed):
                raise ValueError(f'"{name}" is in logs.drop, but a signal needs it')
        self._require_known_before_ranking(logs, features)

    def _require_known_before_ranking(self, logs: LogLayout, features: Features) -> None:
        roles = logs.columns
        after_ranking = roles.booked, roles.clicked, roles.position, roles.score
        unfit = {column_key(name) for name in (*after_ranking, self.history.click_time) if name}
        for name in map(column_key, (*compared_columns(features, logs), *self.coview.alike)):
            if not name or name in unfit or name.startswith("event.") or is_derived(name):
                raise ValueError(f'a signal groups listings by "{name}", which no listing has')
        unfit |= {column_key(name) for name in (roles.time, roles.randomised) if name}
        for name in map(column_key, rate_columns(features, logs)):
            if name in unfit or name.startswith(("event.", "history.")) or is_derived(name):
                raise ValueError(f'a rate is keyed by "{name}", which no candidate has')


def _require_rates(logs: LogLayout, features: Features) -> None:
    given = [feature for rate in features.rates for feature in rate_features(rate.name)]
    for name in features.numeric:
        if column_key(name).startswith(RATES):
            _require(name in given, f'"{name}"', "a [[features.rates]] of that name")
    for rate in features.rates:
        role = "clicked" if rate.event == "click" else "booked"
        _require(getattr(logs.columns, role), f'the rate "{rate.name}"', f"logs.columns.{role}")


def _require(given: object, user: str, what: str) -> None:
    if not given:
        raise ValueError(f"{user} needs {what}")
