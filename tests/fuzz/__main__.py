"""Feeds damaged input to each parser that rankloop has of its own. It runs by `make fuzz` only.

A parser may refuse its input. Any other error is a crash, and so is an input that takes too long.
"""

import argparse
import faulthandler
import gzip
import io
import json
import logging
import random
import sys
import tempfile
import time
import traceback
import uuid
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rankloop_core.config.logs import LogLayout
from rankloop_core.errors import RankloopError
from rankloop_core.frames import framed, unframed
from rankloop_core.store import open_store
from rankloop_core.values.columns import Values
from rankloop_ingest.calendars import nights_of
from rankloop_ingest.sources.pieces import PieceWriter
from rankloop_ingest.sources.reading import Reader
from rankloop_ingest.tables.strict import WholeFile
from tests.support.events import booking, click, search
from tests.support.logs import COLUMNS, as_csv, many

_HANG_SECONDS = 60
_TOKENS = [bytes([byte]) for byte in b"\0\t\n\r \"'(),-.09:;[\\]e{|}\x80\xff"]
_TOKENS += [b"\xef\xbb\xbf", b"\\u", b"\\ud800", b"\r\n", b"..", b"Total", b"1e999", b"np.str_("]


def mutated(data, samples, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(data))
        end = min(len(data), start + rng.choice([0, 1, 1, 8, 100, len(data)]))
        piece = rng.choice(
            [b"", rng.randbytes(1), rng.choice(_TOKENS), rng.choice(samples), data[start:end] * 2]
        )
        if rng.random() < 0.01:  # long runs find whatever is quadratic
            piece = rng.choice(_TOKENS) * 50_000
        data = data[:start] + piece + data[end:]
    return data


def text_column(data):
    return Values.of(pa.table({"x": [data.decode(errors="replace")], "_rl_row": [1]}))


def values(data, rng):
    found = text_column(data).with_columns(
        {"_rl_comma": pa.array([rng.choice([True, False, None])], pa.bool_())}
    )
    return found.keys("x"), found.numbers("x"), found.lists("x"), found.numbers("x[a]")


def log_file(layout, data, rng):
    with tempfile.TemporaryDirectory() as folder:
        logs = open_store(f"{folder}/logs")
        logs.create(
            "log", gzip.compress(data)[: rng.choice([-9, None])] if rng.random() < 0.1 else data
        )
        return Reader(PieceWriter(open_store(f"{folder}/store")), logs, layout, {}).read(
            logs.entries("")
        )["log"]


def parsers():
    """Each with its sound samples."""
    rows, sink = many(8), io.BytesIO()
    pq.write_table(pa.Table.from_pylist([row | {"item": {"tags": ["a"]}} for row in rows]), sink)
    cases = json.loads((Path(__file__).parents[1] / "values.json").read_text())
    spellings = [
        text for kind in ("keys", "numbers", "lists") for c in cases[kind] for text in c["texts"]
    ]
    events = [search("s", 2), click("c", 2, "s", "a"), booking("b", 2, "a"), ""]
    table, of_events = LogLayout(columns=COLUMNS), LogLayout(format="events")

    def tables(data, rng):
        return log_file(table, data, rng)

    return {
        "values": (values, spellings),
        "times": (
            lambda data, _: text_column(data).times("x"),
            ["2026-03-04T10:15:00+01:00[Europe/Paris]", "4 Mar 2026 3:30 PM", "1772638200000"],
        ),
        "calendars": (
            lambda data, _: nights_of(WholeFile("f", text_column(data)), "x", None),
            ["2026-03-04 2026-03-07..2026-03-09", '["04.03.2026", "4 Mar 2026"]'],
        ),
        "csv": (tables, [as_csv(rows), "Title\n" + as_csv(rows, delimiter=";", quoting=1)]),
        "json": (tables, [json.dumps(rows, indent=1), "".join(f"{json.dumps(r)}\n" for r in rows)]),
        "parquet": (tables, [sink.getvalue()]),
        "events": (lambda data, rng: log_file(of_events, data, rng), ["\n".join(events)]),
        "frames": (
            lambda data, _: unframed(data.decode(errors="replace"), "ab"),
            ["\n".join(framed({"verdict": "hold"}, "ab"))],
        ),
    }


def main():
    known, parser = parsers(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PARSER", help=", ".join(known))
    parser.add_argument("--seconds", type=float, default=600, help="for each parser")
    arguments = parser.parse_args()
    logging.disable()
    kept, crashes = Path(tempfile.mkdtemp(prefix="rankloop-fuzz-")), {}
    for name in arguments.names or known:
        parse, samples = known[name]
        samples = [each.encode() if isinstance(each, str) else each for each in samples]
        inputs, deadline, rng = 0, time.monotonic() + arguments.seconds, random.Random()
        while time.monotonic() < deadline:
            (current := kept / name).write_bytes(data := mutated(rng.choice(samples), samples, rng))
            faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)
            try:
                with suppress(RankloopError):
                    parse(data, rng)
            except Exception as error:
                place = type(error), traceback.extract_tb(error.__traceback__)[-1].lineno
                if place not in crashes:
                    crashes[place] = current.rename(kept / f"{name}-{uuid.uuid4().hex[:6]}")
                    print(f"{crashes[place]}:\n{traceback.format_exc(-3)[-1500:]}", flush=True)
            inputs += 1
        print(f"{name}: {inputs:,} inputs", flush=True)
    print(f"{len(crashes)} crashes. The inputs are in {kept}.")
    sys.exit(bool(crashes))


if __name__ == "__main__":
    main()
