"""Asks Airflow's public REST API, as the page's visitor. So Airflow decides who may see what."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx
from fastapi import HTTPException, Request
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rankloop_dags.links import PREFIX, airflow_path, page_path
from rankloop_dags.page.source import BROKEN_TAG, DAILY_TAG, SOURCE_ARGUMENT, Source

_AIRFLOW = "rankloop.airflow"


class Entrance:
    """Middleware around all of Airflow, for two things that a mounted app cannot do itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._bare_paths = app, (PREFIX, airflow_path() + PREFIX)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope[_AIRFLOW] = scope.get("app")
        # Without its slash, the path would go to Airflow's own "not found".
        bare = scope["type"] == "http" and scope["path"] in self._bare_paths
        await (RedirectResponse(page_path()) if bare else self._app)(scope, receive, send)


async def readable_sources(request: Request, name: str | None = None) -> list[Source]:
    """Of the configs whose daily DAG the visitor may read, or of the one with this name."""
    async with _client(request) as api:
        dag_ids = [dag["dag_id"] for dag in await _tagged(api, DAILY_TAG)]
        wanted = [each for each in dag_ids if name is None or each == f"rankloop_{name}"]
        details = [await _get(api, f"dags/{dag_id}/details") for dag_id in wanted]
    return [Source.model_validate_json(dag["default_args"][SOURCE_ARGUMENT]) for dag in details]


async def broken_configs(request: Request) -> dict[str, str]:
    """The causes, by the id of the DAG that stands in for each, if the visitor may read that."""
    async with _client(request) as api:
        return {dag["dag_id"]: dag["description"] for dag in await _tagged(api, BROKEN_TAG)}


async def _tagged(api: httpx.AsyncClient, tag: str) -> list[Any]:
    found: list[Any] = []
    while dags := (await _get(api, "dags", tags=tag, order_by="dag_id", offset=len(found)))["dags"]:
        found += dags
    return found


@asynccontextmanager
async def _client(request: Request) -> AsyncIterator[httpx.AsyncClient]:
    """It calls Airflow within this process, so the server need not be able to reach itself."""
    login = {k: v for k, v in request.headers.items() if k in ("authorization", "cookie")}
    transport = httpx.ASGITransport(request.scope[_AIRFLOW])
    api = str(request.url.replace(path=f"{airflow_path()}/api/v2/", query=""))
    async with httpx.AsyncClient(transport=transport, base_url=api, headers=login) as client:
        yield client


async def _get(api: httpx.AsyncClient, path: str, **query: str | int) -> Any:
    reply = await api.get(path, params=query)
    if not reply.is_success:
        raise HTTPException(reply.status_code, f"Airflow answers {reply.status_code}: {reply.text}")
    return reply.json()
