"""What a log file's name says of it: its day, and whether it is meant to be read."""

import re
from contextlib import suppress
from datetime import date

_PACKED = r"(\.(gz|gzip|zst|zstd|bz2|xz|lz4|sz|snappy|deflate|zip))*"
_TABLE = rf"{_PACKED}\.(csv|tsv|parquet|pq|jsonl|ndjson|json){_PACKED}$"
_UNFINISHED = r"\.(tmp|temp|part|partial|filepart|crdownload|inprogress|_copying_)$"
_BACKUP = rf"(\.(bak|old|orig)|~){_PACKED}$"
_NO_DATA = r"\.(md|rst|html?|pdf|png|jpe?g|crc|md5|sha\d+|metadata|toml|ya?ml|py|sh|sql|ipynb)$"
_DAY = r"(?<![0-9A-Za-z])(20\d\d)(?:[-_./]?|/month=)(\d\d?)(?:[-_./]?|/day=)(\d\d?)(?![0-9a-z])"

HIDDEN = "is hidden, or belongs to the exporter or the system"
UNFINISHED = "is unfinished, by its name"
SPARK_STAGING = "_temporary"
"""Where Spark and Hadoop write a job's files until it succeeds."""


def has_table_ending(name: str) -> bool:
    return bool(re.search(_TABLE, name, re.IGNORECASE))


def without_endings(name: str) -> str:
    """What the names of one table in two formats have in common.

    >>> without_endings("03-10.csv.gz"), without_endings("03-10.snappy.parquet")
    ('03-10', '03-10')
    """
    return re.sub(f"{_TABLE}|{_PACKED}$", "", name, flags=re.IGNORECASE)


def finished_name(name: str) -> str:
    """What an unfinished file will be called."""
    return re.sub(_UNFINISHED, "", name, flags=re.IGNORECASE)


def why_left_out(name: str) -> str | None:
    """The reason, if a file with this path below the log folder is not to be opened."""
    if SPARK_STAGING in name.split("/")[:-1]:
        return UNFINISHED
    for pattern, reason in (
        (r"(^|/)[._]", HIDDEN),
        (_UNFINISHED, UNFINISHED),
        (_BACKUP, "is a backup copy, by its ending"),
        (_NO_DATA, "is not a table, by its ending"),
        (r"\.suite\.json$", "is a suite of the checks, by its ending"),
    ):
        if re.search(pattern, name, re.IGNORECASE):
            return reason
    return None


def day_in_name(name: str) -> date | None:
    """The first date in a path.

    >>> [str(day_in_name(n)) for n in ("dt=2026-03-04/a", "year=2026/month=3/day=4/a", "part-7")]
    ['2026-03-04', '2026-03-04', 'None']
    """
    for found in re.finditer(_DAY, name):
        with suppress(ValueError):
            if len(found[0]) >= len("20260304"):
                return date(*map(int, found.groups()))
    return None
