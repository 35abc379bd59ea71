"""Where the logs lie, and the other tables that are joined to them."""

from typing import Any, ClassVar, Self

from pydantic import model_validator

from rankloop_core.config.columns import EVENT_ROLES, ColumnName
from rankloop_core.config.logs import Goal, LogLayout
from rankloop_core.config.sources import SourceSettings


class ListingTable(SourceSettings):
    """A table of listings' values, joined to the logs as of each search's time."""

    listing: ColumnName
    time: ColumnName | None = None
    """From when a row's values hold. Without it, from when its file was written."""


class ActionTable(SourceSettings):
    """A table with a row for each click or booking, joined by search or by guest and time."""

    kind: ClassVar[Goal]

    listing: ColumnName
    time: ColumnName
    search: ColumnName | None = None
    guest: ColumnName | None = None
    id: ColumnName | None = None
    """With the listing, it tells a row that was exported again from a new one."""
    null: tuple[str, ...] = ()
    """Besides `logs.null`."""

    @model_validator(mode="after")
    def _can_be_joined(self) -> Self:
        if not (self.search or self.guest):
            raise ValueError("name search, guest or both, by which a row finds its search")
        return self


class ClickTable(ActionTable):
    kind = "click"


class BookingTable(ActionTable):
    kind = "booking"

    price: ColumnName | None = None
    cancelled: ColumnName | None = None
    """When it was cancelled, or a flag or a status that says that it was."""


class Logs(LogLayout, SourceSettings):
    listings: ListingTable | None = None
    clicks: ClickTable | None = None
    bookings: BookingTable | None = None
    hosts: bool | None = None
    """Whether the events that hosts ship to the store are read too."""

    @property
    def action_tables(self) -> list[ActionTable]:
        return [table for table in (self.clicks, self.bookings) if table]

    def _own_label(self) -> list[str]:
        """One that comes from another table need not be in this one."""
        joined = self.bookings if self.columns.booked else self.clicks
        return [] if joined else super()._own_label()

    @model_validator(mode="before")
    @classmethod
    def _labels_of_other_tables(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(values.get("columns"), dict):
            return values
        given = {"clicked": values.get("clicks"), "booked": values.get("bookings")}
        if values.get("hosts") or given["booked"]:  # hosts' clicks need a column too
            given["clicked"] = given["clicked"] or values.get("hosts") is not False
        roles = {role: EVENT_ROLES[role] for role, table in given.items() if table}
        return values | {"columns": roles | values["columns"]}

    @model_validator(mode="after")
    def _tables_can_be_joined(self) -> Self:
        if self.listings and self.format == "events":
            raise ValueError('events hold their listings\' values: use "rankloop publish" instead')
        for table in self.action_tables:
            if not table.search and not self.columns.guest:
                raise ValueError(f"{table.kind}s are joined by guest, so name columns.guest")
        return self
