"""TFRecord files. A record is its length and then its bytes, each followed by a masked CRC-32C.

This is the source of training's tf.data pipeline, in place of TFRecordDataset. That takes 14 ms to
open a file, and with it a day of 200,000 rows takes over twice as long to read. Writing with
TensorFlow would add its import, 7.2 s, to a `build` that takes 4.0 s.
"""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import google_crc32c

from rankloop_core.errors import RefusedError

_LENGTH, _CHECK = struct.Struct("<Q"), struct.Struct("<I")


def append_record(file: IO[bytes], record: bytes) -> None:
    for part in (_LENGTH.pack(len(record)), record):
        file.writelines([part, _check(part)])


def records_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:

        def checked(size: int) -> bytes:
            part = file.read(size)
            if file.read(_CHECK.size) != _check(part):
                raise RefusedError(f"{path} is damaged.")
            return part

        while file.peek(1):
            yield checked(*_LENGTH.unpack(checked(_LENGTH.size)))


def _check(part: bytes) -> bytes:
    crc = google_crc32c.value(part)
    return _CHECK.pack(((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
