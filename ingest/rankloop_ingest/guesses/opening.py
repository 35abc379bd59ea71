"""Opens the paths that `init` looks at, be they files or tables, and keeps tables open."""

from contextlib import ExitStack
from dataclasses import dataclass, field

from pydantic import ValidationError

from rankloop_core.config.sources import SourceSettings
from rankloop_core.errors import UsageError
from rankloop_core.log_files import LogFolder
from rankloop_ingest.guesses.sample import MOST_ROWS
from rankloop_ingest.sources.locations import open_source


@dataclass(frozen=True)
class Opener:
    store: str
    stack: ExitStack
    queries: dict[str, str | None]
    """For each path that is a database, the query that gives its rows."""
    _opened: dict[tuple[str, int | None], LogFolder] = field(default_factory=dict)

    def files_at(self, path: str, most_rows: int | None = MOST_ROWS) -> LogFolder:
        """Of a table, only about so many rows. Refuses a path that matches nothing."""
        if (path, most_rows) not in self._opened:
            source = source_at(path, self.queries.get(path))
            opened = open_source(source, self.store, most_rows=most_rows)
            self._opened[path, most_rows] = self.stack.enter_context(opened)
        if not (found := self._opened[path, most_rows]).entries:
            raise UsageError(f"No CSV, Parquet or JSON Lines file matches {path}.")
        return found

    def days_at(self, path: str, time: str, time_format: str | None) -> LogFolder:
        """A table's days, for one that is too large to take whole."""
        source = source_at(path, self.queries.get(path), time_format)
        return self.stack.enter_context(open_source(source, self.store, time))


def source_at(path: str, query: str | None, time_format: str | None = None) -> SourceSettings:
    """A refusal does not repeat the path, which may hold a password."""
    try:
        return SourceSettings.model_validate(
            {"path": path, "query": query, "time_format": time_format}
        )
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise UsageError(f"A path or --query is wrong: {cause}.") from None
