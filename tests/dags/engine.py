"""A stand-in for the Docker engine's API, on loopback.

A "container" is the real command as a plain process, with only the environment that was asked for.
"""

import json
import os
import re
import struct
import subprocess
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Container:
    def __init__(self, request, name=None):
        self.request, self.name = request, name
        self.process = None
        self.started = threading.Event()
        self.removed = False

    def start(self):
        self.process = subprocess.Popen(
            self.request["Entrypoint"] + self.request["Cmd"],
            env={"PATH": os.environ["PATH"], **self.environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.started.set()

    @property
    def environment(self):
        return dict(entry.split("=", 1) for entry in self.request["Env"] or ())

    @property
    def mounts(self):
        """Whether each mounted path is read-only."""
        return {m["Source"]: m["ReadOnly"] for m in self.request["HostConfig"].get("Mounts", ())}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle_call(self):
        url = urlsplit(self.path)
        path, query = re.sub(r"^/v[\d.]+", "", url.path), parse_qs(url.query)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        containers = self.server.containers
        match self.command, path.split("/")[1:]:
            case "GET", ["_ping"]:
                self.reply(200, b"OK")
            case "GET", ["version"]:
                self.reply(200, {"ApiVersion": "1.45"})
            case "GET", ["images", "json"]:
                self.reply(200, [{"Id": "image"}])
            case "GET", ["containers", "json"]:
                self.reply(200, self.labelled(*json.loads(query["filters"][0])["label"]))
            case "POST", ["containers", "create"]:
                containers[key := uuid.uuid4().hex] = Container(json.loads(body), query.get("name"))
                self.reply(201, {"Id": key})
            case _, ["containers", key, *action]:
                self.act(containers[key], *action)
            case _:
                self.reply(404, {"message": f"no stand-in for {self.command} {path}"})

    do_GET = do_POST = do_DELETE = handle_call  # noqa: N815

    def labelled(self, label):
        name, value = label.split("=")
        return [
            {"Id": key}
            for key, container in self.server.containers.items()
            if not container.removed and container.request["Labels"].get(name) == value
        ]

    def act(self, container, action="remove"):
        match action:
            case "json":
                self.reply(200, {"Config": {"Tty": False}})
            case "attach":
                self.stream(container)
            case "start":
                container.start()
                self.reply(204, b"")
            case "wait":
                self.reply(200, {"StatusCode": container.process.wait()})
            case "remove" if self.server.failing_removals:
                self.server.failing_removals -= 1
                self.reply(500, {"message": "the engine is restarting"})
            case "stop" | "remove":
                container.process.kill()
                container.removed |= action == "remove"
                self.reply(204, b"")

    def stream(self, container):
        self.send_response(101)
        self.end_headers()
        self.close_connection = True
        container.started.wait(60)
        with container.process.stdout as output:
            for line in output:
                self.wfile.write(struct.pack(">BxxxL", 1, len(line)) + line)

    def reply(self, status, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def docker_engine():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.containers, server.failing_removals = {}, 0
        server.url = f"tcp://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            for container in server.containers.values():
                if container.process:
                    container.process.kill()
