"""Small JSON documents in the store: manifests, verdicts, the pointer."""

import hashlib
import random
import time
from collections.abc import Callable
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from rankloop_core.errors import RefusedError, StoreError
from rankloop_core.store import Store

_SWAP_TRIES = 50


class Value(BaseModel):
    """A part of a record."""

    model_config = ConfigDict(frozen=True)


class Record(Value):
    """A whole document. It states its format, and a format unknown here is never guessed at."""

    format: Literal[1] = 1

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=1).encode()


R = TypeVar("R", bound=Record)


def read_record(store: Store, key: str, kind: type[R]) -> R | None:
    """The record, or None if there is none. One that cannot be read is an error, not None."""
    stored = store.read(key)
    return parse_record(stored.data, kind, store.address(key)) if stored else None


def read_verified(store: Store, key: str, sha256: str | None, advice: str) -> bytes:
    """A file that a record names, checked against the digest in that record."""
    stored = store.read(key)
    if stored is None or hashlib.sha256(stored.data).hexdigest() != sha256:
        raise RefusedError(
            f"{store.address(key)} is missing or damaged. {advice}", code="damaged_file", key=key
        )
    return stored.data


def write_file(store: Store, key: str, file: bytes) -> str:
    """Store a file for a record to name. Returns the SHA-256 of the first writer's copy."""
    stored = None if store.create(key, file) else store.read(key)
    return hashlib.sha256(stored.data if stored else file).hexdigest()


def write_record(store: Store, key: str, record: R) -> R:
    """Store a record that never changes. Of two writers the first wins, and both get its record."""
    if store.create(key, record.to_bytes()):
        return record
    return read_record(store, key, type(record)) or write_record(store, key, record)


def update_record(store: Store, key: str, change: Callable[[R], R], blank: R) -> R:
    """Apply `change` by compare-and-swap, and again on the newer record after a lost race.

    `blank` stands for a record that is not there yet. A write can succeed while its reply is
    lost, which looks like a lost race, so `change` must return a record that already holds the
    change as it is.
    """
    for attempt in range(_SWAP_TRIES):
        stored = store.read(key)
        old = parse_record(stored.data, type(blank), store.address(key)) if stored else blank
        new = change(old)
        if new == old:
            return new
        data = new.to_bytes()
        try:
            if store.swap(key, data, stored.tag) if stored else store.create(key, data):
                return new
        except StoreError:
            if store.read(key) == stored:
                raise
        time.sleep(random.uniform(0, 0.005 * (attempt + 1)))
    raise StoreError(
        f"{store.address(key)} keeps changing under this write. Try again.", code="busy"
    )


def parse_record(data: bytes, kind: type[R], address: str) -> R:
    """Refuses a field that it does not know, which it could only ignore and a rewrite would drop.

    So a field that was ever stored stays in its class, or a validator there migrates it.
    """
    try:
        return kind.model_validate_json(data, extra="forbid")
    except ValidationError as error:
        faults = error.errors()
    # A newer release may also have dropped or changed fields, so what is unknown comes first.
    fault = next((fault for fault in faults if _is_unknown(fault)), faults[0])
    key = fault.get("ctx", {}).get("key")
    field = ".".join(map(str, [*fault["loc"], *([key] if key else [])])) or "the document"
    if _is_unknown(fault):
        value = f" = {fault['input']!r}" if fault["type"] == "literal_error" else ""
        raise StoreError(
            f"{address} is from a newer rankloop: this one does not know {field}{value}. "
            "Upgrade this one.",
            code="newer_record",
            place=address,
            field=field,
        )
    raise StoreError(
        f"{address} is damaged ({field}: {fault['msg']}). Restore it from a backup.",
        code="damaged_record",
        place=address,
        field=field,
    )


def _is_unknown(fault: ErrorDetails) -> bool:
    return fault["type"] in ("extra_forbidden", "unknown_key", "literal_error", "union_tag_invalid")
