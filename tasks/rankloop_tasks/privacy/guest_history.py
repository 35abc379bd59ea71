"""Takes erased guests out of the Redis in which hosts keep guests' history.

The keys are those that the hosts' RedisBackend describes. tests/deploy/test_signals.py fails if a
real host leaves any other that names a guest.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import redis

from rankloop_core.errors import RankloopError, UsageError, cause_of
from rankloop_core.records.erasures import Erased
from rankloop_core.records.hosts import read_fleet
from rankloop_core.store import Store

ADDRESS = "RANKLOOP_REDIS"
_TIMEOUT_SECONDS = 10
_KEYS_AT_ONCE = 1_000


def reported_prefixes(store: Store) -> set[str]:
    """A prefix is made from the store's address, which a host may spell in its own way."""
    fleet = read_fleet(store, datetime.now(UTC))
    return {host.redis_prefix for host in fleet.reporting + fleet.lost if host.redis_prefix}


def usual_prefix(store: str) -> str:
    """That of hosts which have this config. One that was stopped has left no report."""
    location = store.rstrip("/") if "://" in store else os.path.normpath(store)
    return f"rankloop:1:{hashlib.sha256(location.encode()).hexdigest()[:16]}"


def remove_from_redis(address: str, prefixes: Collection[str], erased: Erased) -> tuple[int, int]:
    """Returns how many keys with these prefixes were deleted, and how many there were."""
    digest, guests = erased.digester(), set(erased.guests)
    deleted = total = 0
    with _connected(address) as client:
        # Pages first: a click finds its guest by the page, and would start a new history.
        for kind in ("page", "clicks", "values"):
            for prefix, names in _named(client, prefixes, kind):
                owners = _guests_of(client, prefix, names) if kind == "page" else names
                keys = [
                    f"{prefix}:{each}:{name}"
                    for name, guest in zip(names, owners, strict=True)
                    if digest("guest", guest) in guests
                    for each in (("shown", kind) if kind == "page" else (kind,))
                ]
                deleted += client.delete(*keys) if keys else 0
                total += len(names)
    return deleted, total


def _named(client: Any, prefixes: Collection[str], kind: str) -> Iterator[tuple[str, list[str]]]:
    """The guests or searches that have a key of this kind, some at a time, with their prefix."""
    for prefix in prefixes:
        cursor, start = None, f"{prefix}:{kind}:"
        while cursor != 0:
            cursor, keys = client.scan(cursor or 0, match=f"{start}*", count=_KEYS_AT_ONCE)
            if keys:
                yield prefix, [key.removeprefix(start) for key in keys]


def _guests_of(client: Any, prefix: str, searches: list[str]) -> Iterator[str]:
    """Empty for a page that has just expired, or that no host wrote."""
    for page in client.mget([f"{prefix}:page:{search}" for search in searches]):
        guest = ""
        with suppress(ValueError, TypeError, LookupError):
            guest = str(json.loads(page)[0])
        yield guest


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
