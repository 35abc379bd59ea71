"""Finishes what an erasure calls for: in `erase` itself, and in each `extract` after it."""

import logging
from collections.abc import Collection, Iterable
from datetime import timedelta

from rankloop_core.config import Config
from rankloop_core.errors import StoreError
from rankloop_core.records.erasures import Erased, read_erased, update_erased
from rankloop_core.store import Store, layout
from rankloop_ingest.erasure.sifting import sift_logs
from rankloop_ingest.sources.stored_rows import sweep
from rankloop_tasks.privacy.derived import (
    delete_files,
    derived_from,
    orphans_since,
    personal_tables,
    runs_since,
)
from rankloop_tasks.privacy.quotations import remove_from_failures, remove_quotations
from rankloop_tasks.tracking.launch import Blanked

log = logging.getLogger(__name__)

_WITHOUT_GUESTS = (layout.POINTER, layout.MODEL, layout.SNAPSHOT, layout.USAGE, layout.HOST_REPORT)
OF_GUESTS = sorted(
    {f"{name}/" for name in layout.FOLDERS} - {kind.folder() for kind in _WITHOUT_GUESTS}
)
"""The folders whose older versions an erasure deletes. Those of the others are worth keeping."""


def keep_out(store: Store, config: Config, also: Collection[str] = ()) -> bool:
    """After logs are read, and before anything is derived from them. True if rows were removed.

    New rows of erased guests cost only their own days, unless something was derived from them. The
    first call after `erase` deletes again what that deleted, since a stage that was killed beside
    it may have written some of it anew.
    """
    sifted, erased = sift_logs(store, config, also), read_erased(store)
    is_stale = bool(erased.stale_after(erased.rebuilt_from))
    if is_stale:
        delete_stale(store, config, erased, erased.rebuilt_from)
        rebuilt = {"rebuilt_from": erased.revision}
        update_erased(store, lambda old: old.model_copy(update=rebuilt))
    folders = {f"{key.rpartition('/')[0]}/" for key in sifted.replaced}
    try:
        purge(store, OF_GUESTS if is_stale else folders)
    except StoreError as error:
        if error.code != "access_denied":
            raise
        log.warning("Older versions of objects may still hold erased guests. %s", error)
    return is_stale or bool(sifted.rows)


def delete_stale(store: Store, config: Config, erased: Erased, revision: int) -> list[Blanked]:
    """All that rests on rows which were found after this revision of the list."""
    sweep(store, config)
    if not (days := erased.stale_after(revision)):
        return []
    runs = runs_since(store, min(days))
    # Their clicks and bookings may have labelled earlier searches that were made under another id.
    wait = max([1, *(run.recipe.window.label_wait_days for run in runs)])
    labelled = {day - timedelta(back) for day in days for back in range(wait + 1)}
    files = {*derived_from(store, labelled, runs), *orphans_since(store, min(days))}
    delete_files(store, files.union(personal_tables(store, max(days), runs)))
    remove_from_failures(store)
    return remove_quotations(store, days, runs)


def purge(store: Store, folders: Iterable[str]) -> None:
    for folder in folders:
        store.purge(folder)
