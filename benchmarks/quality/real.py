"""The default model beside the peers, on one public data set."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from itertools import chain
from typing import Any

import numpy as np
from joblib import Memory

from benchmarks.days import rows_of
from benchmarks.quality.ours import default_scores, interval
from benchmarks.quality.peers import PEERS, peer_scores, problems_of
from benchmarks.quality.splits import Groups, Split
from rankloop_core.arrays import Floats
from rankloop_core.ndcg import ndcg


def beside_peers(
    groups: Groups, seeds: int, seconds: float, pool: Executor, cache: Memory
) -> dict[str, Any]:
    """`seconds` is each peer's time for tuning, which the groups share."""
    problems = [list(map(problems_of, group)) for group in groups]
    jobs: dict[str, list[Future[Any]]] = {
        name: [
            pool.submit(cache.cache(peer_scores), name, own, seeds, seconds / len(groups))
            for own in problems
        ]
        for name in PEERS
    }
    splits = list(chain(*groups))
    jobs["default"] = [pool.submit(default_scores, split, seeds) for split in splits]
    ndcgs, figures = {}, {}
    for name, own in jobs.items():
        scores, chosen = zip(*(job.result() for job in own), strict=True)
        ndcgs[name] = by_seed = np.array([_ndcg(splits, each) for each in np.hstack(scores)])
        figures[name] = {
            "ndcg": round(by_seed.mean(), 4),
            "by_seed": by_seed.mean(axis=1).round(4).tolist(),
            "chosen": chosen,
        }
    best = max(PEERS, key=lambda name: ndcgs[name].mean())
    lead, noise = interval((ndcgs["default"] - ndcgs[best]).mean(axis=0) / ndcgs[best].mean())
    searches = ndcgs[best].shape[1]
    return {"lead": lead, "noise": noise, "best_peer": best, "searches": searches, **figures}


def _ndcg(splits: Sequence[Split], scores: np.ndarray) -> Floats:
    """Of each test search that has a positive."""
    sizes = np.concatenate([rows_of(split.test, split.recipe).sizes for split in splits])
    grades = np.concatenate([split.grades(split.test) for split in splits])
    search = np.repeat(np.arange(len(sizes)), sizes)
    each = ndcg(search, grades, scores, splits[0].recipe.metric.cutoff)
    return np.asarray(each[~np.isnan(each)])
