"""Model files in the store. A version exists once its manifest does, and never changes."""

import re
from datetime import date

from rankloop_core.errors import RefusedError
from rankloop_core.records import Record, read_record, read_verified
from rankloop_core.store import Store, layout

MODEL_FORMAT = 3
"""Format 2 is read too. It has narrower rules for keys, and no decimal mark."""
EXTENDED_MODEL_FORMAT = 4
"""Only of files that a scorer of format 3 would misread, so older hosts go on loading the rest."""


class ModelManifest(Record):
    version: str
    sha256: str
    day: date
    run: str
    """With `day`, the run that trained it. Later runs on the same inputs reuse it."""
    last_training_day: date
    datasets: tuple[str, ...]
    inherited_days: tuple[date, ...] = ()
    """After a warm start, the days that its ancestors learnt."""

    @property
    def learnt_days(self) -> set[date]:
        own = (fields["day"] for fields in map(layout.BLOCKS.parse, self.datasets) if fields)
        return {*map(date.fromisoformat, own), *self.inherited_days}


def read_model(store: Store, version: str) -> tuple[ModelManifest, bytes]:
    """A version's manifest and its file, checked against each other."""
    key, well_formed = layout.MODEL_MANIFEST(version=version), re.fullmatch(r"[0-9a-f]+", version)
    manifest = read_record(store, key, ModelManifest) if well_formed else None
    if manifest is None:
        raise RefusedError(
            f"There is no model {version} in {store.address(layout.MODEL.folder())}. It was never "
            'trained or has been pruned; "rankloop status" lists the versions that were live.',
            code="no_model",
            version=version,
        )
    advice = (
        "Restore it from a backup. Else roll back if it is live, or delete its folder and clear "
        '"train".'
    )
    return manifest, read_verified(store, layout.MODEL(version=version), manifest.sha256, advice)
