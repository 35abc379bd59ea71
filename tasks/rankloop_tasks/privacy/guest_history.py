"""Takes erased guests out of the Redis in which hosts keep guests' history.

The keys are those that the hosts' RedisBackend describes.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis

from rankloop_core.errors import RankloopError, UsageError, cause_of
from rankloop_core.records.erasures import Erased

ADDRESS = "RANKLOOP_REDIS"
_TIMEOUT_SECONDS = 10
_KEYS_AT_ONCE = 1_000


def remove_from_redis(address: str, store: str, erased: Erased) -> tuple[int, int]:
    """Returns how many keys of this store's hosts were deleted, and how many there were."""
    digest, guests, prefix = erased.digester(), set(erased.guests), _prefix(store)

    def is_erased(guest: str) -> bool:
        return digest("guest", guest) in guests

    deleted = total = 0
    with _connected(address) as client:
        # Pages first: a click finds its guest by the page, and would start a new history.
        for searches in _named(client, f"{prefix}page:"):
            pages = client.mget([f"{prefix}page:{search}" for search in searches])
            owners = zip(searches, map(_guest_of, pages), strict=True)
            theirs = [search for search, guest in owners if is_erased(guest)]
            keys = [f"{prefix}{kind}:{search}" for search in theirs for kind in ("shown", "page")]
            deleted += client.delete(*keys) if keys else 0
            total += len(searches)
        for start in (f"{prefix}clicks:", f"{prefix}values:"):
            for named in _named(client, start):
                keys = [start + guest for guest in named if is_erased(guest)]
                deleted += client.delete(*keys) if keys else 0
                total += len(named)
    return deleted, total


def _prefix(store: str) -> str:
    location = store.rstrip("/") if "://" in store else os.path.normpath(store)
    return f"rankloop:1:{hashlib.sha256(location.encode()).hexdigest()[:16]}:"


def _named(client: Any, start: str) -> Iterator[list[str]]:
    """The ends of the keys that start so, some at a time."""
    cursor = None
    while cursor != 0:
        cursor, keys = client.scan(cursor or 0, match=f"{start}*", count=_KEYS_AT_ONCE)
        if keys:
            yield [key.removeprefix(start) for key in keys]


def _guest_of(page: str | None) -> str:
    """Empty for a page that has just expired, or that no host wrote."""
    with suppress(ValueError, TypeError, LookupError):
        return str(json.loads(page or "")[0])
    return ""


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        client = redis.Redis.from_url(
            address.strip(),
            decode_responses=True,
            encoding_errors="replace",
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
        )
    except ValueError:  # its message may repeat the password
        raise UsageError(f"{ADDRESS} must be redis://[[USER]:PASSWORD@]HOST:PORT.") from None
    try:
        with client:
            yield client
    except redis.RedisError as error:
        raise RankloopError(
            f"The guests are out of the store, but Redis failed: {cause_of(error)}. Check "
            f'{ADDRESS}, then run the same "erase" again.',
            code="redis",
        ) from None
