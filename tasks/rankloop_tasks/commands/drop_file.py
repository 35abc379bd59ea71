"""`rankloop drop-file`: takes the stored rows of a log file that is gone out of use."""

import difflib
from datetime import datetime

from rankloop_core.config import Config
from rankloop_core.errors import UsageError
from rankloop_core.records import Value
from rankloop_core.store import Store
from rankloop_ingest.sources.catalog import Catalog, LogFiles, change_catalog, read_catalog
from rankloop_ingest.sources.catalog_index import DroppedFile, Index, page_of
from rankloop_ingest.sources.catalog_update import read_folders
from rankloop_ingest.sources.scan import open_feeds


class Dropped(Value):
    file: str
    dropped: bool
    rows: int

    def __str__(self) -> str:
        state = "are no longer used" if self.dropped else "are used again"
        return f'The {self.rows:,} rows of {self.file} {state}. Clear "extract" to apply it.'


def drop_file(
    store: Store, config: Config, name: str, *, undo: bool, reason: str, by: str, at: datetime
) -> Dropped:
    """Idempotent. The rows stay in the store, so that the decision can be undone."""
    with open_feeds(config, days=()) as folders:
        catalog = read_folders(store, config, folders, days=())

    def change(old: Catalog) -> tuple[Index, LogFiles]:
        files, dropped = dict(old.files), dict(old.index.dropped)
        if name in files and not files[name].gone:
            raise UsageError(f"{name} is in the log folder. Delete or correct it there first.")
        if name not in files and name not in dropped:
            raise _unknown(name, read_catalog(store, config))
        if undo and name not in files:
            files[name] = dropped.pop(name).file
        elif not undo and name in files:
            dropped[name] = DroppedFile(file=files.pop(name), reason=reason, by=by, at=at)
        return old.index.model_copy(update={"dropped": dropped}), files

    catalog = change_catalog(store, catalog, lambda _: [page_of(name)], change)
    source = (catalog.files[name] if undo else catalog.index.dropped[name].file).source
    rows = sum(piece.rows for piece in source.pieces + source.actions)
    return Dropped(file=name, dropped=not undo, rows=rows)


def _unknown(name: str, catalog: Catalog) -> UsageError:
    gone = [each for each, file in catalog.files.items() if file.gone]
    close = difflib.get_close_matches(name, [*gone, *catalog.index.dropped], n=1)
    hint = f'Is it "{close[0]}"?' if close else 'Name it as "gone" in "extract --json" does.'
    return UsageError(f"The store has no rows of a file {name}. {hint}", code="no_such_file")
