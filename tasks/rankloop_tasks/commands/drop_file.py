"""`rankloop drop-file`: takes the stored rows of a log file that is gone out of use."""

import difflib
from datetime import datetime

from rankloop_core.config import Config
from rankloop_core.errors import UsageError
from rankloop_core.records import Value, update_record
from rankloop_core.store import Store, layout
from rankloop_ingest.sources.catalog import Catalog, DroppedFile, update_catalog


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
    catalog = update_catalog(store, config)

    def change(old: Catalog) -> Catalog:
        files, dropped = dict(old.files), dict(old.dropped)
        if name in files and not files[name].gone:
            raise UsageError(f"{name} is in the log folder. Delete or correct it there first.")
        if name not in files and name not in dropped:
            raise _unknown(name, old)
        if undo and name not in files:
            files[name] = dropped.pop(name).file
        elif not undo and name in files:
            dropped[name] = DroppedFile(file=files.pop(name), reason=reason, by=by, at=at)
        return old.model_copy(update={"files": files, "dropped": dropped})

    catalog = update_record(store, layout.CATALOG(), change, catalog)
    source = (catalog.files[name] if undo else catalog.dropped[name].file).source
    rows = sum(piece.rows for piece in source.pieces + source.actions)
    return Dropped(file=name, dropped=not undo, rows=rows)


def _unknown(name: str, catalog: Catalog) -> UsageError:
    gone = [each for each, file in catalog.files.items() if file.gone]
    close = difflib.get_close_matches(name, [*gone, *catalog.dropped], n=1)
    hint = f'Is it "{close[0]}"?' if close else 'Name it as "gone" in "extract --json" does.'
    return UsageError(f"The store has no rows of a file {name}. {hint}", code="no_such_file")
