"""What the gate knows of a candidate. Every guard is given a `Case`, a team's own guards too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from rankloop_core.arrays import Flags, Floats, Ints
from rankloop_core.config.gate import GateSettings
from rankloop_core.ndcg import discounts
from rankloop_core.records.verdict import BaselineName, Coverage, Evidence, Guard, Slice
from rankloop_validation.gate.evidence import Hashes, Labels, Positives
from rankloop_validation.gate.holds import HoldoutDays
from rankloop_validation.gate.slices import SliceKeys

if TYPE_CHECKING:
    import pandas as pd

TOP = 3
"""The results whose prices are compared."""


@dataclass(frozen=True)
class Ranking:
    """What one model makes of some searches."""

    discount: Floats
    """Each row's NDCG discount. The rest is of each search."""
    finite: Flags
    tied: Flags
    top_price: Floats
    """The mean log price of the top results, or NaN if none has a price."""

    @classmethod
    def of(
        cls, search: Ints, scores: ArrayLike, prices: Floats, cutoff: int | None = None
    ) -> "Ranking":
        scores, placed = np.asarray(scores), discounts(search, scores, cutoff)
        top = (placed >= 1 / np.log2(1 + TOP)) & (prices > 0) & np.isfinite(prices)
        priced = np.bincount(search, top)
        log_prices = np.bincount(search, np.log(np.where(top, prices, 1)))
        return cls(
            placed,
            np.bincount(search, ~np.isfinite(scores)) == 0,
            np.bincount(search, scores != scores[np.searchsorted(search, search)]) == 0,
            log_prices / np.where(priced > 0, priced, np.nan),
        )


@dataclass(frozen=True)
class Pages:
    """Both rankings of each holdout search, whether or not anything was clicked."""

    unit: Hashes
    finite: Flags
    several: Flags
    """Whether there is more than one result to rank."""
    candidate_tied: Flags
    baseline_tied: Flags
    price_shift: Floats
    """The log of the ratio of the top results' prices, or NaN."""

    @classmethod
    def of(cls, labels: Labels, candidate: Ranking, baseline: Ranking) -> "Pages":
        sizes = np.bincount(labels.search)
        return cls(
            labels.unit[np.cumsum(sizes) - 1],
            candidate.finite,
            sizes > 1,
            candidate.tied,
            baseline.tied,
            candidate.top_price - baseline.top_price,
        )


@dataclass(frozen=True)
class Timing:
    """Milliseconds for 1,000 results."""

    candidate: float
    live: float

    def too_slow(self, settings: GateSettings) -> bool:
        return self.candidate > max(settings.scoring_ms, settings.scoring_ratio * self.live)


@dataclass(frozen=True)
class AgainstReference:
    """The same searches, with the reference model in the baseline's place."""

    positives: Positives
    pages: Pages


@dataclass(frozen=True)
class Holdout:
    """All that is known of the candidate on days that no model here has trained on."""

    days: HoldoutDays
    positives: Positives
    slice_keys: SliceKeys
    pages: Pages
    against_reference: AgainstReference | None = None
    """None while the baseline is itself the reference."""
    timing: Timing | None = None
    """None without a live model."""
    coverage: Coverage | None = None
    unordered: int = 0
    """The searches that are left out, since the logs do not tell the baseline's order of them."""
    rows: pa.Table | None = None
    """For `Case.rows`. It is drawn only if the config names guards."""


@dataclass(frozen=True)
class Case:
    """`baseline`, `evidence`, `slices` and `rows` are public. The rest may change."""

    baseline: BaselineName
    evidence: Evidence | None
    """The change of NDCG. None if too few searches have a click or a booking."""
    slices: Sequence[Slice]
    settings: GateSettings
    holdout: Holdout
    reference: Evidence | None
    """Against the reference model, if that is not the baseline."""

    @property
    def rows(self) -> "pd.DataFrame":
        """Whole searches of the holdout, a row a result, with the logs' columns and these:

        `search_number`, `candidate_score`, and from 1, `candidate_rank` and `baseline_rank`.
        """
        assert self.holdout.rows is not None
        return self.holdout.rows.to_pandas()


GuardFunction = Callable[[Case], Guard | None]
"""It gives None if it does not apply."""
