"""Model files in the store. A version exists once its manifest does, and never changes."""

import hashlib
import re
from datetime import date

from rankloop_core.errors import RefusedError
from rankloop_core.records import Record, read_record
from rankloop_core.store import Store

MODEL_FORMAT = 2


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
        own = re.findall(r"day=([\d-]{10})/", " ".join(self.datasets))
        return {*map(date.fromisoformat, own), *self.inherited_days}


def model_key(version: str) -> str:
    return f"models/{version}/model.pb"


def curves_key(version: str) -> str:
    """TensorBoard finds its files by the word "tfevents"."""
    return f"models/{version}/curves.tfevents"


def manifest_key(version: str) -> str:
    return f"models/{version}/manifest.json"


def read_model(store: Store, version: str) -> tuple[ModelManifest, bytes]:
    """A version's manifest and its file, checked against each other."""
    well_formed = re.fullmatch(r"[0-9a-f]+", version)
    manifest = read_record(store, manifest_key(version), ModelManifest) if well_formed else None
    if manifest is None:
        raise RefusedError(
            f"There is no model {version} in {store.address('models')}. It was never trained "
            'or has been pruned; "rankloop status" lists the versions that were live.'
        )
    stored = store.read(model_key(version))
    if stored is None or hashlib.sha256(stored.data).hexdigest() != manifest.sha256:
        raise RefusedError(
            f"{store.address(model_key(version))} is missing or damaged. Restore it from a "
            'backup. Else roll back if it is live, or delete its folder and clear "train".'
        )
    return manifest, stored.data
