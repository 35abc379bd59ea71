"""Model files in the store. A version exists once its manifest does, and never changes."""

import re
from datetime import date
from typing import TYPE_CHECKING

from rankloop_core.errors import RefusedError
from rankloop_core.records import Record, read_record, read_verified
from rankloop_core.store import Store, layout

if TYPE_CHECKING:
    from rankloop_core.proto.model_pb2 import Training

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


def describe_choices(training: "Training") -> str:
    """What a `blend` chose, in a sentence. It is empty for other models.

    >>> from rankloop_core.proto.model_pb2 import Training
    >>> chosen = {"tree_share": 0.4, "trees": 250, "click_weight": 0.5, "position_bias": 0.12}
    >>> describe_choices(Training(choices=chosen))
    'Trees (250) give 40% of the score. Clicks count 50%. The position bias taken out is 0.12.'
    """
    if not training.HasField("choices"):
        return ""
    chosen = training.choices
    return (
        f"Trees ({chosen.trees}) give {chosen.tree_share:.0%} of the score. "
        f"Clicks count {chosen.click_weight:.0%}."
    ) + f" The position bias taken out is {chosen.position_bias:g}." * bool(chosen.position_bias)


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
        'Restore it from a backup. Else roll back if it is live, run "rankloop experiment stop" if '
        'it is on trial, or delete its folder and clear "train".'
    )
    return manifest, read_verified(store, layout.MODEL(version=version), manifest.sha256, advice)
