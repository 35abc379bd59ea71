"""Real servers on loopback. `.ci/run` installs them into .tools; else they are sought on PATH."""

import atexit
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import boto3
import psutil
import pytest
from botocore.config import Config

ROOT = Path(__file__).parents[2]


def program(name):
    path = shutil.which(name, path=f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_ports(count):
    """Ports that stay free until their servers start, which can be minutes later.

    They lie below the range from which the system deals ports out. Each is also bound for UDP
    until this process ends, which keeps other test processes off it.
    """
    return list(islice(filter(_reserve, range(20_000, 32_000)), count))


def _reserve(port):
    claim = socket.socket(type=socket.SOCK_DGRAM)
    try:
        claim.bind(("127.0.0.1", port))
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        claim.close()
        return False
    atexit.register(claim.close)
    return True


def eventually(attempt, seconds=60, pause=0.1):
    """The first true result of `attempt`. Until the time is up, an exception means "not yet"."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Exception):
            if result := attempt():
                return result
        time.sleep(pause)
    result = attempt()
    assert result, f"still not so after {seconds} s"
    return result


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def listeners(processes):
    """The addresses on which these processes listen."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # it has just ended
            sockets = process.net_connections("tcp")
            found |= {each.laddr for each in sockets if each.status == psutil.CONN_LISTEN}
    return found


@contextmanager
def running(command, log, **options):
    """A process in a group of its own, with its output in `log`. The group is killed at the end."""
    with log.open("a") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=subprocess.STDOUT, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def s3_server(folder):
    keys = {
        "accessKey": os.environ["AWS_ACCESS_KEY_ID"],
        "secretKey": os.environ["AWS_SECRET_ACCESS_KEY"],
    }
    identity = {
        "name": "tests",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(program("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64"),
        *(f"-dir={folder}", f"-s3.config={folder / 's3.json'}", "-volume.max=100"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}))
    with running(command, folder / "weed.log", cwd=folder):
        eventually(lambda: client.create_bucket(Bucket="tests"))
        eventually(lambda: client.put_object(Bucket="tests", Key="ready", Body=b"ready"))
        yield endpoint
