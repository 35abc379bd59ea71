"""Real servers on loopback. `.ci/run` installs them into .tools; else they are sought on PATH."""

import atexit
import email.policy
import json
import os
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
import httpx
import psutil
import pytest
from botocore.config import Config

ROOT = Path(__file__).parents[2]


def program(name, prefix=".tools"):
    path = shutil.which(name, path=f"{ROOT / prefix / 'bin'}{os.pathsep}{os.environ['PATH']}")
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


class _SmtpSession(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.inbox.append(email.message_from_bytes(text, policy=email.policy.SMTP))
            self.wfile.write(b"250 ok\r\n")


@contextmanager
def smtp_server():
    """Its port, and the list of the mails that it has been sent."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _SmtpSession) as server:
        server.inbox, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1], server.inbox
        finally:
            server.shutdown()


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


@contextmanager
def opensearch_server():
    """One small node. It does not run as root, so root starts it as nobody."""
    script = Path(program("opensearch", ".tools/opensearch")).resolve()
    user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.getuid() == 0 else {}
    with TemporaryDirectory() as scratch:
        folder, (http, transport) = Path(scratch), free_ports(2)
        # A home that it may write to, with only the module that it cannot start without.
        for part in ("agent", "bin", "config", "lib", "modules/transport-netty4"):
            shutil.copytree(script.parents[1] / part, folder / part)
        (folder / "config/jvm.options").write_text(
            "-Xmx256m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n"
            f"-javaagent:agent/opensearch-agent.jar\n-Djava.io.tmpdir={folder}"
        )
        for path in (folder, folder / "config") if user else ():
            shutil.chown(path, "nobody")
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": http,
            "transport.port": transport,
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        own = {"OPENSEARCH_TMPDIR": scratch}
        if (java := script.parents[3] / "lib/jvm").exists():  # conda-forge's comes with its own
            own["OPENSEARCH_JAVA_HOME"] = str(java)
        command = [
            folder / "bin/opensearch",
            *(f"-E{name}={value}" for name, value in settings.items()),
        ]
        url, log = f"http://127.0.0.1:{http}", folder / "opensearch.log"
        with running(command, log, env=os.environ | own, cwd=folder, **user) as process:
            health = f"{url}/_cluster/health"
            eventually(lambda: process.poll() is not None or httpx.get(health).is_success, 300, 0.5)
            assert process.poll() is None, log.read_text()
            yield url
