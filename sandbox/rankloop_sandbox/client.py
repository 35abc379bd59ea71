"""One kept-alive connection to a host on this machine. It never goes through a proxy."""

import http.client
import json
import select
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

_EVENTS_A_POST = 500
_TIMEOUT_SECONDS = 120


class HostError(Exception):
    """The host refused a request, or with no `status`, did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def timestamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


class Site(Protocol):
    """What guests need of a host."""

    def search(self, request: Mapping[str, Any], at: datetime) -> dict[str, Any]: ...

    def send(self, events: Sequence[Mapping[str, Any]]) -> None: ...


class Client:
    def __init__(self, port: int) -> None:
        self.port = port
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._connection.close()

    def ready(self) -> dict[str, Any]:
        return self._call("GET", "/ready")

    def search(self, request: Mapping[str, Any], at: datetime) -> dict[str, Any]:
        return self._call("POST", "/search", request, {"Simulated-Time": timestamp(at)})

    def rank(self, request: str, at: datetime) -> dict[str, Any]:
        """`request` is JSON already."""
        return self._call("POST", "/rank", request, {"Simulated-Time": timestamp(at)})

    def send(self, events: Sequence[Mapping[str, Any]]) -> None:
        for first in range(0, len(events), _EVENTS_A_POST):
            self._call("POST", "/events", {"events": events[first : first + _EVENTS_A_POST]})

    def flush(self) -> None:
        self._call("POST", "/flush", {})

    def _call(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        connection = self._connection
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # the host hung up while the line was idle; a request opens it again
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        content = None if text is None else text.encode()
        try:
            connection.request(
                method, path, content, {"Content-Type": "application/json", **(headers or {})}
            )
            reply = connection.getresponse()
            answer: dict[str, Any] = json.load(reply)
        except (OSError, ValueError, http.client.HTTPException) as error:
            connection.close()
            raise HostError(f"The host on port {self.port} gave no answer: {error}") from error
        if reply.status != http.client.OK:
            raise HostError(f"The host refused {path}: {answer.get('error')}", reply.status)
        return answer
