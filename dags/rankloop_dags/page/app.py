"""Serves the status page, the forms and the reports, to users who may read a config's daily DAG."""

import asyncio
import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from urllib.parse import quote, urlencode

from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from rankloop_core.errors import RankloopError
from rankloop_core.health.alarms import unreadable
from rankloop_core.health.overview import Overview
from rankloop_core.store import layout
from rankloop_dags.credentials import aws_environment
from rankloop_dags.definitions.forms import fields_of
from rankloop_dags.links import PREFIX, airflow_path, page_path
from rankloop_dags.notes import notes_on
from rankloop_dags.page.airflow_api import (
    broken_configs,
    has_scheduler,
    readable_sources,
    schedule_of,
)
from rankloop_dags.page.reader import read_in_subprocess
from rankloop_dags.page.render import Panel, render, render_form
from rankloop_dags.page.source import Source

# Whoever can write to the store must not get to run a script as Airflow's user.
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; "
    "frame-ancestors 'self'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}

app = FastAPI(openapi_url=None)


@app.get("/")
async def status_page(request: Request) -> HTMLResponse:
    """One panel for each config that the user may see. One that is broken must not just vanish."""
    sources, causes = await readable_sources(request), await broken_configs(request)
    panels = await asyncio.gather(*(_panel(request, source) for source in sources))
    broken = [Panel.of_broken(dag_id, cause) for dag_id, cause in causes.items()]
    return _own_page(partial(render, [*panels, *broken]))


@app.get("/@signed-in/{path:path}")
def after_login(path: str, request: Request) -> RedirectResponse:
    """Airflow's login page sets its cookie by script, and its next request can overtake that."""
    return RedirectResponse(_with_query(page_path() + quote(path), request))


@app.get("/{name}/reports/{path:path}")
async def report(name: str, path: str, request: Request) -> HTMLResponse:
    """A stored report of the config with this name."""
    sources, page = await readable_sources(request, name), None
    if sources and re.fullmatch(r"([\w-]{1,100}/){1,4}[\w-]{1,100}\.html", path, re.ASCII):
        try:
            page = await run_in_threadpool(_read, sources[0], layout.REPORT.folder() + path)
        except RankloopError as error:
            raise HTTPException(502, str(error)) from None
    if not page:
        raise HTTPException(404, "There is no such report that you may read. It may be pruned.")
    return HTMLResponse(page, headers=_HEADERS)


@app.get("/{name}/forms/{command}")
async def form(name: str, command: str, request: Request) -> HTMLResponse:
    """The form of one of on-call's DAGs, filled in from the query, as Airflow's own cannot be.

    The browser triggers the DAG through Airflow's API.
    """
    if not await readable_sources(request, name) or not (fields := fields_of(command)):
        raise HTTPException(404, "There is no such form that you may use.")
    dag = f"dags/rankloop_{name}_{command}"
    page = partial(
        render_form,
        name=name,
        command=command,
        about=notes_on(command)[0].partition("\n\n")[0],
        fields=fields,
        values=request.query_params,
        has_scheduler=await has_scheduler(request),
        api=f"{airflow_path()}/api/v2/{dag}",
        dag_page=f"{airflow_path()}/{dag}",
    )
    return _own_page(page)


@app.exception_handler(HTTPException)
def refuse(request: Request, error: HTTPException) -> Response:
    """A browser that is not signed in goes to the login, which brings it back."""
    # Airflow answers 403 to a token that it no longer knows, and its middleware then drops that.
    signed_out = error.status_code == 401 or (error.status_code == 403 and "JWT" in error.detail)
    if signed_out and "text/html" in request.headers.get("accept", ""):
        page = request.url.path.removeprefix(airflow_path()).removeprefix(f"{PREFIX}/")
        back = _with_query(f"{page_path()}@signed-in/{page}", request)
        return RedirectResponse(f"{airflow_path()}/api/v2/auth/login?{urlencode({'next': back})}")
    return PlainTextResponse(error.detail, error.status_code, _HEADERS)


def _with_query(path: str, request: Request) -> str:
    return "?".join(filter(None, (path, request.url.query)))


def _own_page(fill: Callable[..., str]) -> HTMLResponse:
    """Unlike a stored report, a template may run its own scripts."""
    nonce = secrets.token_urlsafe(16)
    policy = f"{_POLICY}; script-src 'nonce-{nonce}'; connect-src 'self'"
    return HTMLResponse(fill(nonce=nonce), headers=_HEADERS | {"Content-Security-Policy": policy})


async def _panel(request: Request, source: Source) -> Panel:
    schedule = await schedule_of(request, source)
    try:
        seen = Overview.model_validate_json(await run_in_threadpool(_read, source))
        panel = Panel.of(source.name, seen)
    except RankloopError as error:
        panel = Panel(source.name, unreadable(str(error), datetime.now(UTC)))
    return panel.with_schedule(schedule)


def _read(source: Source, key: str = "") -> str:
    return read_in_subprocess(source, aws_environment(source.connection), key)
