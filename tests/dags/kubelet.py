"""A stand-in for a node, behind a real API server.

A pod's container is its real command as a plain process, with only the environment that it names.
"""

import base64
import os
import re
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Started:
    manifest: dict
    secrets: dict[str, dict[str, str]]
    log: list[bytes] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def container(self):
        return self.manifest["spec"]["containers"][0]

    @property
    def environment(self):
        variables = {}
        for source in self.container.get("envFrom", ()):
            variables |= self.secrets[source["secretRef"]["name"]]
        for each in self.container.get("env", ()):
            at = each.get("valueFrom", {}).get("secretKeyRef")
            variables[each["name"]] = self.secrets[at["name"]][at["key"]] if at else each["value"]
        return variables

    @property
    def files(self):
        """The content of each file that comes from a Secret, by its path."""
        volumes = {each["name"]: each.get("secret") for each in self.manifest["spec"]["volumes"]}
        return {
            mount["mountPath"]: self.secrets[secret["secretName"]][mount["subPath"]]
            for mount in self.container["volumeMounts"]
            if (secret := volumes[mount["name"]])
        }

    @property
    def command(self):
        """With $(NAME) and $$ replaced, as a kubelet does."""
        values = {f"$({name})": value for name, value in self.environment.items()} | {"$$": "$"}
        return [
            re.sub(r"\$\$|\$\(\w+\)", lambda found: values.get(found[0], found[0]), word)
            for word in self.container["command"] + self.container.get("args", [])
        ]


class Logs(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        pod = self.server.started[url.path.split("/")[3]]
        stamp = f"{_now()} ".encode() if "timestamps" in parse_qs(url.query) else b""
        pod.ended.wait(600)
        self.send_response(200)
        self.end_headers()
        self.wfile.writelines(stamp + line for line in pod.log)

    def log_message(self, *arguments):
        pass


class Node(ThreadingHTTPServer):
    def __init__(self, cluster, namespace):
        super().__init__(("127.0.0.1", 0), Logs)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(cluster.folder / "tls.crt", cluster.folder / "tls.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.cluster, self.namespace = cluster, namespace
        self.pods = f"/api/v1/namespaces/{namespace}/pods"
        self.started, self.processes, self.serving = {}, [], True
        self.mishaps = []
        """What to do with each of the next pods, in place of running it."""
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.server_port}},
        }
        cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": namespace}, "status": status})

    def follow_pods(self):
        while self.serving:
            for pod in self.cluster.items(self.namespace, "pods"):
                name = pod["metadata"]["name"]
                if "deletionTimestamp" in pod["metadata"]:
                    self.cluster.api.delete(f"{self.pods}/{name}?gracePeriodSeconds=0")
                elif name not in self.started:
                    self.start(name, pod)
            time.sleep(0.2)

    def start(self, name, manifest):
        secrets = {
            each["metadata"]["name"]: {
                key: base64.b64decode(value).decode() for key, value in each["data"].items()
            }
            for each in self.cluster.items(self.namespace, "secrets")
        }
        needed = {
            each["secret"]["secretName"] for each in manifest["spec"]["volumes"] if "secret" in each
        }
        if needed <= set(secrets):
            self.started[name] = Started(manifest, secrets)
            binding = {"metadata": {"name": name}, "target": {"name": self.namespace}}
            self.cluster.call("POST", f"{self.pods}/{name}/binding", binding)
            act = self.mishaps.pop(0) if self.mishaps else Node.run
            threading.Thread(target=act, args=(self, name), daemon=True).start()

    def run(self, name):
        pod = self.started[name]
        self.report(name, "Running", {"running": {"startedAt": _now()}})
        with subprocess.Popen(
            pod.command,
            env={"PATH": os.environ["PATH"], **pod.environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            self.processes.append(process)
            pod.log.extend(process.stdout)
        self.end(name, process.returncode)

    def end(self, name, status, **more):
        state = {"terminated": {"exitCode": status, "finishedAt": _now()}}
        sidecars = self.started[name].manifest["spec"]["containers"][1:]
        phase = "Running" if sidecars and not more else "Failed" if status else "Succeeded"
        self.report(name, phase, state, **more)
        self.started[name].ended.set()

    def report(self, name, phase, state, **more):
        own = self.started[name].container
        container = {"name": own["name"], "image": own["image"], "state": state}
        status = {"phase": phase, "containerStatuses": [container], **more}
        self.cluster.call("PATCH", f"{self.pods}/{name}/status", {"status": status})


def _now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@contextmanager
def node_of(cluster, namespace):
    with Node(cluster, namespace) as node:
        threading.Thread(target=node.serve_forever, daemon=True).start()
        (following := threading.Thread(target=node.follow_pods, daemon=True)).start()
        try:
            yield node
        finally:
            node.serving = False
            following.join()
            node.shutdown()
            for process in node.processes:
                process.kill()
