"""A real Airflow for one machine, on loopback.

`airflow standalone` is not used, because its log servers listen on every interface.
"""

import fcntl
import http.client
import json
import logging
import os
import secrets
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rankloop_core.errors import RankloopError, UsageError
from rankloop_deploy.descendants import descendants_stopped

log = logging.getLogger(__name__)

Parts = Mapping[str, "subprocess.Popen[bytes]"]

_HOST = "127.0.0.1"
_START_SECONDS = 300
_STOP_SECONDS = 10
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_airflow(configs: Sequence[Path], names: Sequence[str], folder: Path, port: int) -> None:
    """Running tasks are stopped at the end too: the scheduler would wait for them to finish."""
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    _require_free(port)
    with suppress(KeyboardInterrupt), _claimed(folder), descendants_stopped(_STOP_SECONDS):
        log.info("Starting Airflow. Its database and logs are in %s.", folder)
        password, environment = _password(folder), _environment(folder, port)
        _write_dag_file(folder, configs)
        if _start("migrate", ["db", "migrate"], folder, environment).wait():
            raise _stopped("migrate", folder)
        parts = {
            name: _start(name, [name], folder, environment)
            for name in ("api-server", "dag-processor")
        }
        # A task that is due would fail if it started before the API server listens.
        _await(lambda: _is_healthy("dag_processor", port), parts, folder)
        words = ["scheduler", "--skip-serve-logs"]
        parts["scheduler"] = _start("scheduler", words, folder, environment)
        _await(lambda: _is_healthy("scheduler", port) and _has_dags(folder), parts, folder)
        print(
            f"Airflow is ready at http://{_HOST}:{port}\n"
            f"  User      admin\n  Password  {password}\n"
            f"Trigger or unpause {', '.join(f'rankloop_{name}' for name in names)}. "
            "The status page is under Browse. Ctrl-C stops Airflow.",
            flush=True,
        )
        while True:
            _supervise(parts, folder)


def _stop(*_: object) -> None:
    for number in _STOP_SIGNALS:  # a second signal must not cut the stopping short
        signal.signal(number, signal.SIG_IGN)
    log.info("Stopping Airflow.")
    raise KeyboardInterrupt


def _require_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UsageError(
            f"Port {port} cannot be used: {cause}. Name another with --port."
        ) from None


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("a")
    except OSError as error:
        raise UsageError(
            f"{folder} cannot be written: {error.strerror}. Name another with --folder."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(
                f"An Airflow already runs in {folder}. Stop it, or name another with --folder."
            ) from None
        yield


def _password(folder: Path) -> str:
    file = folder / "passwords.json"
    if not file.exists():
        file.touch(mode=0o600)
        file.write_text(json.dumps({"admin": secrets.token_urlsafe(16)}))
    return str(json.loads(file.read_text())["admin"])


def _write_dag_file(folder: Path, configs: Sequence[Path]) -> None:
    (folder / "dags").mkdir(exist_ok=True)
    (folder / "dags" / "load_rankloop.py").write_text(
        "from rankloop_dags.loader import airflow_dags\n\n"
        f"globals().update(airflow_dags(*{list(map(str, configs))!r}))\n",
        encoding="utf-8",
    )


def _environment(folder: Path, port: int) -> dict[str, str]:
    """Settings meant for another Airflow are dropped, or this one could migrate its database."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("AIRFLOW__") and name != "AIRFLOW_CONFIG"
    }
    settings = {
        "api__host": _HOST,
        "api__port": port,
        "api__base_url": f"http://{_HOST}:{port}",
        "core__dags_folder": folder / "dags",
        "core__executor": "LocalExecutor",
        "core__load_examples": False,
        "core__parallelism": min(4, os.cpu_count() or 1),
        "core__simple_auth_manager_passwords_file": folder / "passwords.json",
        "database__sql_alchemy_conn": f"sqlite:///{folder / 'airflow.db'}",
        "workers__execution_api_timeout": 60,  # a training may leave the API server little time
    }
    return {
        **inherited,
        **{f"AIRFLOW__{name.upper()}": str(value) for name, value in settings.items()},
        "AIRFLOW_HOME": str(folder),
        # Tasks call the API server, and must not do so through a proxy.
        "no_proxy": ",".join(filter(None, (_HOST, os.getenv("no_proxy"), os.getenv("NO_PROXY")))),
    }


def _start(
    name: str, words: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> "subprocess.Popen[bytes]":
    with (folder / f"{name}.log").open("w") as output:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "airflow", *words],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )


def _await(is_ready: Callable[[], bool], parts: Parts, folder: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_ready():
        if time.monotonic() > deadline:
            raise RankloopError(f"Airflow did not come up. Read the .log files in {folder}.")
        _supervise(parts, folder)


def _is_healthy(part: str, port: int) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(_HOST, port, timeout=10)) as server:
        server.request("GET", "/api/v2/monitor/health")
        return bool(json.load(server.getresponse())[part]["status"] == "healthy")
    return False


def _has_dags(folder: Path) -> bool:
    with closing(sqlite3.connect(folder / "airflow.db", timeout=30)) as database:
        return bool(database.execute("select 1 from dag where not is_stale").fetchone())


def _supervise(parts: Parts, folder: Path) -> None:
    """Wait a moment, and fail if a part of Airflow has stopped."""
    time.sleep(0.5)
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # an orphan that has ended would else stay a zombie
    for name, process in parts.items():
        if process.poll() is not None:
            raise _stopped(name, folder)


def _stopped(name: str, folder: Path) -> RankloopError:
    return RankloopError(
        f'Airflow\'s "{name}" has stopped. The end of {folder / name}.log says why.'
    )
