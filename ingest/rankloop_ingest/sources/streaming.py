"""Reads a regular CSV file in one pass, without loading it first, which saves a third of the time.

It judges nothing: at the first irregularity it gives up, and the file is read in the usual way.
"""

from collections.abc import Iterator

import duckdb
import numpy as np
import pyarrow as pa

from rankloop_core.config.columns import column_key
from rankloop_core.config.logs import LogLayout
from rankloop_core.errors import RefusedError
from rankloop_core.sql import Engine, open_engine
from rankloop_core.values.columns import Values
from rankloop_ingest.sources.formats.result_lists import may_be_lists
from rankloop_ingest.sources.pieces import OPEN_FILES, Piece, PieceWriter, batches_of
from rankloop_ingest.tables.cells import cell_places, without_dropped
from rankloop_ingest.tables.decimal_mark import ROWS_SEARCHED, mark_at_start
from rankloop_ingest.tables.delimited import cells_of
from rankloop_ingest.tables.files import Plain, folder_columns
from rankloop_ingest.tables.header import Header, find_header
from rankloop_ingest.tables.summary_rows import is_summary_label

_POINTS: tuple[bool, list[str]] = False, []


class IrregularError(Exception):
    """Such as a broken line, a row without a time, no sure decimal point, or very many days."""


def streamed(
    writer: PieceWriter, file: Plain, logs: LogLayout, lines: int | None
) -> tuple[tuple[Piece, ...], int] | None:
    """The file's pieces and its number of rows. None unless it is regular CSV of so many lines."""
    ends_whole = not file.cut and file.tail().endswith(b"\n")
    if logs.is_events or logs.results or file.format != "delimited" or not ends_whole:
        return None
    sizes: list[int] = []

    def counted(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            sizes.append(len(batch))
            yield batch
        if lines not in (None, sum(sizes)):
            raise IrregularError

    try:
        header = find_header(file, logs.required)
        if header and not header.quoted_title:
            with open_engine() as engine:
                rows = counted(_rows(engine, file, header, logs))
                return writer.store_batches("impressions", rows), sum(sizes)
    except (IrregularError, RefusedError, duckdb.Error, pa.ArrowInvalid, OSError):
        return None
    return None


def _rows(engine: Engine, file: Plain, header: Header, logs: LogLayout) -> Iterator[pa.RecordBatch]:
    places = cell_places(file.name, header.names)
    listing = places.get(column_key(logs.columns.listing))
    done, days, last = 0, set(), []
    for cells in batches_of(engine, f"FROM {cells_of(file.path, file.name, header)}"):
        if not done and mark_at_start(cells[:ROWS_SEARCHED], header.separator, logs) != _POINTS:
            raise IrregularError
        if any(map(_has_line_end, cells.columns)):  # stray quotation marks may have swallowed rows
            raise IrregularError
        if not done and (listing is None or may_be_lists(cells[listing])):
            raise IrregularError
        texts = Values({"time": cells[places[column_key(logs.columns.time)]]}, len(cells))
        times = texts.times("time", logs.time_format)
        day = times.cast(pa.date32())
        days.update(day.unique().to_pylist())
        if times.null_count or len(days) > OPEN_FILES:
            raise IrregularError
        size = len(cells)
        logged = {
            key: pa.repeat(pa.scalar(value, pa.string()), size)
            for key, value in folder_columns(file.name).items()
        } | {key: cells[at] for key, at in places.items()}
        yield pa.record_batch(
            {
                "_rl_row": np.arange(done + 1, done + size + 1),
                "_rl_problem": pa.nulls(size, pa.string()),
                "_rl_comma": pa.repeat(False, size),
                "_rl_time": times,
                "_rl_day": day,
                # As the usual way orders them, so that both store a day under one key.
                **{key: logged[key] for key in sorted(without_dropped(logged, logs.drop))},
            }
        )
        done += size
        last = [cell.as_py() or "" for column in cells.columns for cell in column[-1:]]
    if engine.row("SELECT count(*) FROM reject_errors")[0] or any(map(is_summary_label, last)):
        raise IrregularError


def _has_line_end(cells: pa.Array) -> bool:
    text = cells.buffers()[-1]
    return bool(text and (np.frombuffer(text, np.uint8) == ord("\n")).any())
