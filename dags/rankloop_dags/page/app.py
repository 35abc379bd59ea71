"""Serves the page, to users who are logged in and may read a config's daily DAG."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.models.asset import AssetModel
from airflow.models.dag import DagModel
from airflow.utils.session import create_session
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from sqlalchemy import select

from rankloop_core.errors import RankloopError
from rankloop_dags.conventions import ASSET_GROUP
from rankloop_dags.credentials import aws_environment
from rankloop_dags.overview import Overview
from rankloop_dags.page.render import Panel, render

_READ_SECONDS = 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Cache-Control": "no-store",
}

app = FastAPI(openapi_url=None)


@app.get("/")
def status_page(user: GetUserDep) -> HTMLResponse:
    readable = get_auth_manager().get_authorized_dag_ids(user=user)
    with create_session() as session:
        loaded = set(session.scalars(select(DagModel.dag_id).where(~DagModel.is_stale)))
        extras = session.scalars(select(AssetModel.extra).where(AssetModel.group == ASSET_GROUP))
        loops = [extra for extra in extras if extra.get("dag_id") in readable & loaded]
    with ThreadPoolExecutor() as pool:
        panels = sorted(pool.map(_panel, loops), key=lambda panel: panel.name)
    return HTMLResponse(render(panels), headers=_HEADERS)


def _panel(loop: dict[str, Any]) -> Panel:
    try:
        return Panel(loop["name"], seen=_read(loop["store"], loop["connection"]))
    except RankloopError as error:
        return Panel(loop["name"], error=str(error))


def _read(store: str, connection: str | None) -> Overview:
    """In a process of its own: the credentials stay out of the server's, and it can time out."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "rankloop_dags.overview", store],
            env=os.environ | aws_environment(connection),
            capture_output=True,
            text=True,
            timeout=_READ_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RankloopError(
            f"{store} did not answer in {_READ_SECONDS} s. Check that the API server can reach it."
        ) from None
    if done.returncode:
        raise RankloopError(done.stderr.strip().rpartition("\n")[2])
    return Overview.model_validate_json(done.stdout)
