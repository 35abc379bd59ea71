"""Reads the files of `checks.suites`, for `extract` to freeze. It needs no Great Expectations."""

import json
from collections.abc import Sequence
from pathlib import Path

from rankloop_core.config.section import Location
from rankloop_core.errors import UsageError
from rankloop_core.records.runs import Suite
from rankloop_core.store import open_store

_MAX_BYTES = 2_000_000
_HOW = "Write it with json.dump(suite.to_json_dict(), file) in Great Expectations 1"


def read_suites(locations: Sequence[Location]) -> tuple[Suite, ...]:
    """In one spelling, so that only a change of content gives another run."""
    return tuple(map(_read, dict.fromkeys(locations)))


def bad_suite(name: str, fault: str) -> UsageError:
    return UsageError(f"The suite {name} {fault.rstrip('.')}.", code="bad_suite", suite=name)


def _read(location: Location) -> Suite:
    folder, _, name = location.rpartition("/")
    try:
        if location.is_local:
            with Path(location).open("rb") as file:
                data = file.read(_MAX_BYTES + 1)
        elif stored := open_store(folder).read(name):
            data = stored.data
        else:
            raise bad_suite(location, "does not exist. Check checks.suites")
        if len(data) > _MAX_BYTES:
            raise bad_suite(location, f"is larger than the limit of {_MAX_BYTES:,} bytes")
        content = json.loads(data)
    except OSError as error:
        raise bad_suite(
            location, f"cannot be read: {error.strerror}. Check checks.suites"
        ) from None
    except (ValueError, RecursionError) as error:
        raise bad_suite(location, f"is not JSON: {error}. {_HOW}") from None
    match content:
        case {"expectation_suite_name": _}:
            raise bad_suite(location, f"has the format of Great Expectations 0. {_HOW}")
        case {"expectations": [_, *_]}:
            return Suite(name=name, content=json.dumps(content, sort_keys=True))
    raise bad_suite(location, f"has no list of expectations. {_HOW}")
