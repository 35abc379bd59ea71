"""Asks Airflow's public REST API, as the page's visitor. So Airflow decides who may see what."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any
from urllib.parse import quote

import httpx
from fastapi import HTTPException, Request
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rankloop_dags.links import PREFIX, airflow_path, page_path
from rankloop_dags.page.schedule import WHILE_PAUSED, DagState, RedRun, Schedule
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


async def has_scheduler(request: Request) -> bool:
    async with _client(request) as api:
        return bool((await _get(api, "monitor/health"))["scheduler"]["status"] == "healthy")


async def schedule_of(request: Request, source: Source) -> Schedule:
    daily, states = f"rankloop_{source.name}", []
    kinds = {daily if kind == "daily" else f"{daily}_{kind}": kind for kind in WHILE_PAUSED}
    async with _client(request) as api:
        for dag in await _tagged(api, "rankloop", dag_id_pattern=daily):
            if kind := kinds.get(dag["dag_id"]):
                # The watch is red for the very faults that the page shows.
                red_run = None if kind == "watch" else await _red_run(api, dag["dag_id"])
                is_paused = dag["is_paused"] and source.limits.scheduled
                states.append(DagState(dag["dag_id"], kind, is_paused, red_run))
    return Schedule(await has_scheduler(request), tuple(states))


async def _red_run(api: httpx.AsyncClient, dag_id: str) -> RedRun | None:
    """A backfill only repairs data, so it neither counts nor hides the run before it."""
    runs, ended = f"dags/{dag_id}/dagRuns", ["success", "failed"]
    types = ["scheduled", "manual", "operator_triggered"]
    latest = {"run_type": types, "order_by": "-end_date", "limit": 1}
    try:
        for run in (await _get(api, runs, state=ended, **latest))["dag_runs"]:
            if run["state"] == "failed":
                path = f"{runs}/{quote(run['dag_run_id'], safe='')}/taskInstances"
                failed = (await _get(api, path, state="failed"))["task_instances"]
                tasks = tuple(sorted({task["task_id"] for task in failed}))
                return RedRun(run["dag_run_id"], datetime.fromisoformat(run["end_date"]), tasks)
    except HTTPException as error:
        if error.status_code != 403:  # the right to read a DAG need not cover its runs
            raise
    return None


async def _tagged(api: httpx.AsyncClient, tag: str, **query: str) -> list[Any]:
    found: list[Any] = []
    while True:
        page = await _get(api, "dags", tags=tag, order_by="dag_id", offset=len(found), **query)
        found += page["dags"]
        if not page["dags"] or len(found) >= page["total_entries"]:
            return found


@asynccontextmanager
async def _client(request: Request) -> AsyncIterator[httpx.AsyncClient]:
    """It calls Airflow within this process, so the server need not be able to reach itself."""
    login = {k: v for k, v in request.headers.items() if k in ("authorization", "cookie")}
    transport = httpx.ASGITransport(request.scope[_AIRFLOW])
    api = str(request.url.replace(path=f"{airflow_path()}/api/v2/", query=""))
    async with httpx.AsyncClient(transport=transport, base_url=api, headers=login) as client:
        yield client


async def _get(api: httpx.AsyncClient, path: str, **query: Any) -> Any:
    reply = await api.get(path, params=query)
    if not reply.is_success:
        raise HTTPException(reply.status_code, f"Airflow answers {reply.status_code}: {reply.text}")
    return reply.json()
