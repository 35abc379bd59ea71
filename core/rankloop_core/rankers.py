"""A model that is ready to score logged rows. `tasks` opens one and hands it to those who judge."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rankloop_core.config.columns import LOCATION_FEATURES
from rankloop_core.config.expressions import inputs_of
from rankloop_core.config.signals import is_derived
from rankloop_core.partitions import search_sizes
from rankloop_core.proto.model_pb2 import Model
from rankloop_core.proto.signals_pb2 import Signals
from rankloop_core.rows import Rows, Scorer
from rankloop_core.values.columns import Values, categories

_BLOCK_SEARCHES = 1_000


@dataclass(frozen=True)
class Ranker:
    model: Model
    scorer: Scorer
    as_served: Callable[[Values], Values]
    """Adds the features that a host would work out for this model."""

    def rows(self, values: Values) -> Rows:
        """The model's own features. A search's rows must lie together, with their `_rl_search`."""
        numeric, categorical = feature_names(self.model)
        features = dict(self.as_served(values).features(numeric, categorical))
        if self.model.format == 2:  # it has its own rule for keys, which the scorer applies
            features |= {n: categories(values.logged(n).cast(pa.string())) for n in categorical}
        return Rows(search_sizes(values), features)

    def scores(self, values: Values) -> NDArray[np.float32]:
        """A score for each row, in order."""
        blocks = self.rows(values).blocks(_BLOCK_SEARCHES)
        return np.concatenate([np.empty(0, np.float32), *map(self.scorer, blocks)])


OpenRanker = Callable[[bytes], AbstractContextManager[Ranker]]
"""Takes a model file."""


def feature_names(model: Model) -> tuple[list[str], list[str]]:
    """The numeric and the categorical columns that the model reads."""
    place = model.location
    coordinates = place.latitude, place.longitude, place.centre_latitude, place.centre_longitude
    sources = [name for each in model.derived for name in inputs_of(each.expression)]
    numeric = dict.fromkeys([*(feature.name for feature in model.numeric), *coordinates, *sources])
    categorical = dict.fromkeys([*(feature.name for feature in model.categorical), place.city])
    unread = ("", *LOCATION_FEATURES, *(each.name for each in model.derived))
    return [n for n in numeric if n not in unread], [n for n in categorical if n not in unread]


def source_columns(model: Model) -> list[str]:
    """What rows must have besides their ids, so that all the model's features can be worked out."""
    numeric, categorical = feature_names(model)
    signals = Signals.FromString(model.signals)
    keys = [name for rate in signals.rates for name in (*rate.by, *rate.group)]
    compared = *signals.affinities, *signals.skip_affinities
    keys += [name for name in compared if name not in signals.listing]
    behind = [name for name in keys if not name.startswith("event.")]
    return [name for name in dict.fromkeys(numeric + categorical + behind) if not is_derived(name)]
