"""A client for a host's /rank and /events. It needs only the standard library.

Copy this one file into a service that should not install rankloop.
"""

import json
import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Self
from urllib.parse import urlsplit

log = logging.getLogger(__name__)

Id = str | int
Json = Mapping[str, Any]

_MAX_CALLS = 64
"""In flight. A host that hangs can hold no more threads than this."""
_SOCKET_SECONDS = 10
_PAUSES = (0, 0.5, 2)
"""Seconds before each try at something that must reach the log."""


class HostError(Exception):
    """The host refused a call with this HTTP status, or gave no answer and so no status."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Page:
    search: str
    """The id that clicks and bookings refer to."""
    model: str
    listings: list[str]
    error: str | None = None
    """If the page fell back to the caller's order, why."""


class Client:
    """Thread-safe. It keeps connections open, so make one for each process."""

    def __init__(self, url: str, *, token: str | None = None, deadline: float = 0.2) -> None:
        """`deadline` is the most seconds that `rank` takes, from its call to its return."""
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("url: expected one such as http://127.0.0.1:8080")
        self._deadline = deadline
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}"
        self._idle: deque[HTTPConnection] = deque()
        self._slots = threading.BoundedSemaphore(_MAX_CALLS)

    def rank(
        self,
        candidates: Sequence[Json],
        *,
        page_size: int,
        page: int = 1,
        guest: Id | None = None,
        context: Json | None = None,
        search: Id | None = None,
    ) -> Page:
        """The host's page or, if there is none by the deadline, the candidates' own order.

        Candidates come best first, each as `{"listing": ID, "score": ..., "values": {...}}`.
        """
        due = time.monotonic() + self._deadline
        search = str(uuid.uuid4() if search is None else search)
        fields = {"id": search, "guest": guest, "context": context, "candidates": candidates}
        try:
            return self._page_by(due, _encode(fields | {"page_size": page_size, "page": page}))
        except HostError as error:
            log.warning("Search %s falls back to the caller's order: %s", search, error)
            own = list(dict.fromkeys(str(candidate["listing"]) for candidate in candidates))
            return Page(search, "engine", own[(page - 1) * page_size :][:page_size], str(error))

    def click(self, search: Id, listing: Id, *, guest: Id | None = None) -> None:
        self.send([{"guest": guest, "click": {"search": search, "listing": listing}}])

    def booking(
        self,
        order: Id,
        listing: Id,
        *,
        guest: Id | None = None,
        search: Id | None = None,
        price: float | None = None,
    ) -> None:
        """It needs its guest or its search. `order` is its unique id, so a repeat counts once."""
        paid = None if price is None else float(price)
        booking = {"search": search, "listing": listing, "price": paid}
        self.send([{"id": order, "guest": guest, "booking": booking}])

    def send(self, events: Iterable[Json]) -> None:
        """Returns once the events are on the host's disk, or raises HostError after three tries."""
        now = datetime.now(UTC).isoformat()
        named = [{"id": str(uuid.uuid4()), "time": now, **event} for event in events]
        self._post_with_retries("/events", _encode({"events": named}))

    def close(self) -> None:
        """Gives fallbacks that are still being reported a few seconds, and drops connections."""
        due = time.monotonic() + _SOCKET_SECONDS
        left = (max(due - time.monotonic(), 0) for _ in range(_MAX_CALLS))
        if held := sum(self._slots.acquire(timeout=seconds) for seconds in left):
            self._slots.release(held)
        while self._idle:
            self._idle.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _page_by(self, due: float, body: bytes) -> Page:
        """A thread makes the call, since a socket's timeout bounds neither DNS nor a trickle."""
        if not self._slots.acquire(blocking=False):
            raise HostError(f"{_MAX_CALLS} calls are still waiting for the host")
        answer: Future[Page] = Future()
        threading.Thread(target=self._ask, args=(body, answer), daemon=True).start()
        with suppress(TimeoutError):
            answer.exception(due - time.monotonic())
        if answer.cancel():
            raise HostError(f"no answer within {self._deadline} s")
        return answer.result()

    def _ask(self, body: bytes, answer: Future[Page]) -> None:
        """If the guest does not get the host's page, the log is told what they got instead."""
        try:
            try:
                page = _page(self._post("/rank", body))
            except HostError as error:
                if answer.set_running_or_notify_cancel():
                    answer.set_exception(error)
                if error.status:  # refused, and so not logged
                    return
            else:
                if answer.set_running_or_notify_cancel():
                    answer.set_result(page)
                    return
            with suppress(HostError):
                self._post_with_retries("/rank", b'{"fallback":true,' + body[1:])
        finally:
            self._slots.release()

    def _post_with_retries(self, path: str, body: bytes) -> None:
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                self._post(path, body)
                return
            except HostError as error:
                if pause == _PAUSES[-1] or error.status not in (None, 503):
                    raise

    def _post(self, path: str, body: bytes) -> Any:
        """Every call is idempotent, so one on a connection that has gone stale is made again."""
        try:
            with suppress(IndexError, ConnectionError):
                return self._exchange(self._idle.pop(), path, body)
            kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
            return self._exchange(kind(self._url.netloc, timeout=_SOCKET_SECONDS), path, body)
        except (OSError, HTTPException, ValueError) as error:
            raise HostError(f"{path} gave no answer: {error!r}") from error

    def _exchange(self, connection: HTTPConnection, path: str, body: bytes) -> Any:
        try:
            connection.request("POST", self._url.path.rstrip("/") + path, body, self._headers)
            reply = connection.getresponse()
            text = reply.read().decode(errors="replace")
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)
        if reply.status == HTTPStatus.OK:
            return json.loads(text)
        # After a proxy's own error, the host may have had the call all the same.
        status = None if reply.status in (502, 504) else reply.status
        raise HostError(f"{path} answered {reply.status}: {text.strip()[:500]}", status)


def _page(reply: Any) -> Page:
    try:
        listings = [result["listing"] for result in reply["results"]]
        page = Page(reply["search"], reply["model"], listings)
    except (KeyError, TypeError) as error:
        raise HostError("the answer is not a rankloop page") from error
    if names := reply.get("unreadable"):
        log.warning("Search %s has text that is no number in %s.", page.search, ", ".join(names))
    return page


def _encode(fields: Json) -> bytes:
    """NaN becomes null, NumPy's values plain ones, and such as decimals and dates their text."""

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else str(value)

    try:
        return json.dumps(fields, separators=(",", ":"), default=plain, allow_nan=False).encode()
    except ValueError:
        return _encode(json.loads(json.dumps(fields, default=plain), parse_constant=lambda _: None))
