"""A real Kubernetes control plane on loopback: etcd, the API server and the controllers.

It has no node, so it starts no container.
"""

import json
import secrets
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.servers import eventually, free_ports, program, running

CONTROLLERS = "statefulset,garbagecollector,serviceaccount,disruption,horizontalpodautoscaling"


def tool(name):
    return program(name, ".tools/kubernetes")


@dataclass(frozen=True)
class Cluster:
    folder: Path
    url: str
    api: httpx.Client
    """As an administrator."""

    def call(self, method, path, body=None, **parameters):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        reply = self.api.request(
            method, path, json=body, params=parameters, headers={"Content-Type": kind}
        )
        assert reply.is_success, reply.text
        return reply.json()

    def items(self, namespace, kind):
        return self.call("GET", f"/api/v1/namespaces/{namespace}/{kind}")["items"]

    def namespace(self):
        """A new one, which admits only pods that meet the standard "restricted"."""
        name = f"test-{secrets.token_hex(4)}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        eventually(lambda: self.items(name, "serviceaccounts"))
        return name

    def kubeconfig(self, token=None):
        """The administrator's, unless a token is given."""
        token = token or self.api.headers["Authorization"].split()[1]
        server = {"server": self.url, "certificate-authority": str(self.folder / "tls.crt")}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (file := self.folder / f"kubeconfig-{secrets.token_hex(4)}").write_text(json.dumps(config))
        file.chmod(0o600)
        return str(file)


@contextmanager
def control_plane(folder):
    port, etcd, peer = free_ports(3)
    token, crt, key = secrets.token_hex(16), folder / "tls.crt", folder / "tls.key"
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=test"
    subprocess.run(
        ["openssl", *certificate.split(), "-addext", "subjectAltName=IP:127.0.0.1",
         "-out", crt, "-keyout", key],
        check=True, capture_output=True,
    )  # fmt: skip
    clients, peers = f"http://127.0.0.1:{etcd}", f"http://127.0.0.1:{peer}"
    with ExitStack() as stack:

        def start(name, **flags):
            words = (f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())
            stack.enter_context(running([tool(name), *words], folder / f"{name}.log"))

        start(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=clients,
            advertise_client_urls=clients,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        start(
            "kube-apiserver",
            etcd_servers=clients,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            tls_cert_file=crt,
            tls_private_key_file=key,
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="https://127.0.0.1",
            service_account_key_file=crt,
            service_account_signing_key_file=key,
            service_cluster_ip_range="10.96.0.0/24",
        )
        url, trusted = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=crt)
        headers = {"Authorization": f"Bearer {token}"}
        api = httpx.Client(
            base_url=url, headers=headers, verify=trusted, trust_env=False, timeout=60
        )
        cluster = Cluster(folder, url, stack.enter_context(api))
        eventually(lambda: api.get("/readyz").is_success, seconds=180, pause=0.5)
        start(
            "kube-controller-manager",
            kubeconfig=cluster.kubeconfig(),
            controllers=CONTROLLERS,
            horizontal_pod_autoscaler_sync_period="0.5s",  # it is what starts the second host
            secure_port=0,
            leader_elect="false",
        )
        yield cluster
