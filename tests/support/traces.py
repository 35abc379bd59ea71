"""Decodes every file of a store, hidden ones too, and looks for ids in it and for their hashes."""

import gzip
import hashlib
import html
import io
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rankloop_core.proto import dataset_pb2, model_pb2, signals_pb2, snapshot_pb2
from rankloop_model.data.tfrecord import records_of

_MESSAGES = {
    r"model\.pb": model_pb2.Model,
    r"snapshot\.pb": snapshot_pb2.Snapshot,
    r"\.static\.pb": dataset_pb2.StaticTable,
    r"/coview/.*\.pb": signals_pb2.Vectors,
    r"/rates/.*\.pb": signals_pb2.RateTable,
    r"/prices/.*\.pb": signals_pb2.PriceTable,
}


def hash_of(*keys):
    """As signals.proto has it for a rate's key. The gate's hash of a guest is that of one key."""
    combined = 0
    for key in keys:
        own = int.from_bytes(hashlib.md5(key.encode()).digest()[8:], "little")
        combined = (combined * 0x9E3779B97F4A7C15 + own) % 2**64
    return combined.to_bytes(8, "little")


def traces(folder, *ids, hashes=()):
    """The keys of the files that have one of the ids as a word, or any usual hash of one."""
    digests = [hashlib.new(name, i.encode()).hexdigest() for i in ids for name in ("md5", "sha256")]
    hashed = [*map(hash_of, ids), *hashes, *(digest[:16].encode() for digest in digests)]
    words = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, ids))})(?![^\W_])")
    found = set()
    for path in filter(Path.is_file, folder.rglob("*")):
        key = path.relative_to(folder).as_posix()
        for part in (key, *_decoded(path)):
            data = part.encode() if isinstance(part, str) else part
            if any(each in data for each in hashed) or (
                isinstance(part, str) and words.search(part)
            ):
                found.add(key)
    return found


def folders_of(keys):
    return {key.partition("/")[0] for key in keys}


def _decoded(path):
    """Texts, and the bytes of arrays."""
    data, name = path.read_bytes(), path.name
    if name.endswith(".gz"):
        data, name = gzip.decompress(data), name.removesuffix(".gz")
    match Path(name).suffix:
        case ".json":
            return [json.dumps(json.loads(data), ensure_ascii=False)]
        case ".jsonl" | ".html":
            return [data.decode(), html.unescape(data.decode())]
        case ".parquet":
            return _columns(pq.ParquetFile(path).read())
        case ".npz":
            return _arrays(data)
        case ".tfrecord":
            return [p for r in records_of(path) for p in _fields(dataset_pb2.Block.FromString(r))]
        case ".tfevents":
            return [record.decode("latin-1") for record in records_of(path)]
        case ".pb":
            (kind,) = (kind for end, kind in _MESSAGES.items() if re.search(f"{end}$", str(path)))
            return _fields(kind.FromString(data))
        case ".lock" if not data:
            return []
    raise AssertionError(f"There is no decoder for {path}.")


def _columns(table):
    for column in table.columns:
        if column.type == pa.uint64():
            yield column.drop_null().to_numpy().tobytes()
        else:
            yield "\n".join(map(str, column.unique().to_pylist()))


def _arrays(data):
    for name, array in np.load(io.BytesIO(data)).items():
        if name == "control":
            yield from _arrays(array.tobytes())
        else:
            yield array.tobytes().decode() if name == "head" else array.tobytes()


def _fields(message):
    for field, value in message.ListFields():
        for each in value if field.is_repeated else [value]:
            if field.message_type:
                yield from _fields(each)
            elif field.name == "signals":
                yield from _fields(signals_pb2.Signals.FromString(each))
            elif isinstance(each, str | bytes):
                yield each
