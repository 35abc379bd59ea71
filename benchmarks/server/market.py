"""A store with random listings in 50 cities, the models that rank them, and guests' searches."""

import json
from dataclasses import replace
from datetime import date
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.scorer import models
from benchmarks.scorer.models import CANDIDATES, FEATURES, HIDDEN, LISTINGS, STATIC, Features
from rankloop_core.proto import snapshot_pb2 as pb
from rankloop_core.rows import Categories
from rankloop_core.store import layout

_CITIES = 50
_SEARCHES = 2000
_CHECK_IN, _CHECK_OUT = date(2030, 6, 1), date(2030, 6, 4)


class Market:
    """The model is bench-scorer's: 160 inputs from the listing, 33 from the search, 2 from both."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._random = np.random.default_rng(0)
        self._features = Features.draw(self._random)
        self._snapshot = put(store, "snapshot", "listings", self._listings().SerializeToString())
        layers = [models.draw_layers(self._random, FEATURES, *HIDDEN, 1) for _ in range(2)]
        self_test = replace(self._features, raw=self._features.raw[:64])
        self._models = [models.located_model(self_test, each) for each in layers]
        self._pushes = 0

    def push(self) -> str:
        """Makes a new version live, whose weights differ from the last one's, and returns it."""
        self._pushes += 1
        model = self._models[self._pushes % 2]
        model.version = f"v{self._pushes}"
        live = put(self._store, "model", model.version, model.SerializeToString())
        point(self._store, live=live, snapshot=self._snapshot)
        return model.version

    def searches(self) -> str:
        """Bodies of /search, one a line. Each finds about 1,000 listings, half of its city's."""
        stay = {"check_in": str(_CHECK_IN), "check_out": str(_CHECK_OUT), "values": False}
        lines = []
        for number in range(_SEARCHES):
            values = self._features.raw[number % CANDIDATES].tolist()
            context = {f"x{at}": round(values[at], 2) for at in range(STATIC, FEATURES - 2)}
            city = f"city {self._random.integers(_CITIES)}"
            lines.append(
                json.dumps(stay | {"guest": f"g{number}", "city": city, "context": context})
            )
        return "\n".join(lines)

    def _listings(self) -> pb.Snapshot:
        random = self._random
        city = random.integers(_CITIES, size=LISTINGS)
        columns = [
            _column("city", [f"city {at}" for at in range(_CITIES)], city, numeric=False),
            _numbers("latitude", (city + random.normal(0, 0.05, LISTINGS)).round(5)),
            _numbers("longitude", (city + random.normal(0, 0.05, LISTINGS)).round(5)),
        ]
        for at in range(STATIC):
            values = random.choice(self._features.raw[:, at].astype(np.float64), LISTINGS)
            columns.append(_numbers(f"x{at}", values.round(2)))
        booked = random.random(LISTINGS) < 0.5
        spans = np.full(2 * booked.sum(), (_CHECK_IN - date(1970, 1, 1)).days, "<i4")
        return pb.Snapshot(
            format=1,
            version="listings",
            listings=[f"h{at:06}" for at in range(LISTINGS)],
            columns=columns,
            latitude="latitude",
            longitude="longitude",
            city="city",
            unavailable=pb.Calendar(counts=booked.astype("<i4").tobytes(), spans=spans.tobytes()),
            page_size=24,
        )


def put(store: Path, kind: str, version: str, file: bytes) -> dict[str, str]:
    """Stores a model or a snapshot, and returns how the pointer names it."""
    folder = store / f"{kind}s" / version
    folder.mkdir(parents=True)
    (folder / f"{kind}.pb").write_bytes(file)
    return {"version": version, "sha256": sha256(file).hexdigest()}


def point(store: Path, **named: dict[str, str]) -> None:
    draft = store / "pointer.draft"
    draft.write_text(json.dumps({"format": 1, **named}))
    (store / layout.POINTER.folder()).mkdir(exist_ok=True)
    draft.replace(store / layout.POINTER())


def _numbers(name: str, values: NDArray[np.float64]) -> pb.ListingColumn:
    distinct, codes = np.unique(values, return_inverse=True)
    return _column(name, list(map(str, distinct)), codes, numeric=True)


def _column(
    name: str, texts: list[str], codes: NDArray[np.integer], numeric: bool
) -> pb.ListingColumn:
    values = Categories(texts, codes.astype(np.int32)).to_message()
    return pb.ListingColumn(name=name, values=values, numeric=numeric)
