"""What can be known of the compose file and the Dockerfile without building an image."""

import re
import stat
import tomllib

import pytest
from cryptography.fernet import Fernet

from rankloop_core.config import load_config
from tests.cluster.compose import EXAMPLE, compose_config, read_env, rendered, write_env
from tests.cluster.stack import COPIED
from tests.support.servers import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text()
STAGES = {
    stage: (base, body)
    for base, stage, body in re.findall(r"(?ms)^FROM (\S+) AS (\S+)$(.*?)(?=^FROM |\Z)", DOCKERFILE)
}


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("compose") / "env"
    write_env(file).check_returncode()
    return file


@pytest.fixture(scope="module")
def services(env_file):
    return rendered(env_file)["services"]


def test_no_service_runs_as_root_or_can_become_it(services):
    for name, service in services.items():
        assert service["user"] not in ("root", "0"), name
        assert service["cap_drop"] == ["ALL"], name
        assert service["security_opt"] == ["no-new-privileges:true"], name
        assert not {"privileged", "cap_add", "network_mode", "pid"} & set(service), name
        if "build" in service:
            _, body = STAGES[service["build"]["target"]]
            assert re.findall(r"(?m)^USER (\S+)", body)[-1] == service["user"], name


def test_only_the_ui_s3_and_the_hosts_are_published_and_on_loopback(services):
    published = {(n, p.get("host_ip")) for n, s in services.items() for p in s.get("ports", ())}
    assert published == {(name, "127.0.0.1") for name in ("api-server", "s3", "host-1", "host-2")}


def test_each_lasting_service_has_a_health_check_that_its_dependants_await(services):
    for name, service in services.items():
        assert ("healthcheck" in service) == (service["restart"] != "no"), name
        for other, need in service.get("depends_on", {}).items():
            lasting = "healthcheck" in services[other]
            wanted = "service_healthy" if lasting else "service_completed_successfully"
            assert need["condition"] == wanted, name


def test_no_two_services_can_write_to_one_folder(services):
    written = [v for s in services.values() for v in s["volumes"] if not v.get("read_only")]
    assert {volume["type"] for volume in written} == {"volume"}
    assert len({volume["source"] for volume in written}) == len(written)


def test_a_hosts_copy_and_state_lie_on_its_volume(services):
    for host in (services["host-1"], services["host-2"]):
        [own] = [volume["target"] for volume in host["volumes"] if volume["type"] == "volume"]
        for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME"):
            assert host["environment"][name].startswith(f"{own}/")


def test_a_host_that_is_stopped_has_more_than_the_45_seconds_that_it_may_need(services):
    assert {services[name]["stop_grace_period"] for name in ("host-1", "host-2")} == {"1m0s"}


def test_every_image_from_outside_names_its_version(services):
    images = {service["image"] for service in services.values() if "build" not in service}
    assert {base for base, _ in STAGES.values()} - set(STAGES) == {"${BASE}"}
    images.add(re.search(r"(?m)^ARG BASE=(.*)", DOCKERFILE)[1])
    assert len(images) == 4
    for image in images:
        assert re.fullmatch(r"[\w/-]+:\d+\.\d+[\w.-]*", image)


def test_nothing_sends_telemetry(services):
    assert "-master.telemetry=false" in services["s3"]["command"]
    assert services["worker-1"]["environment"]["GX_ANALYTICS_ENABLED"] == "false"


def test_compose_refuses_to_start_without_any_one_secret(env_file):
    for name in read_env(env_file):
        done = compose_config(env_file, **{name: ""})
        assert done.returncode != 0
        assert name in done.stderr


def test_every_secret_comes_from_the_env_file(env_file, services):
    secrets = set(read_env(env_file).values())
    for service in services.values():
        for name, value in service.get("environment", {}).items():
            if re.search(r"(SECRET|PASSWORD|TOKEN|_KEY|_AUTH)$", name):
                assert value in secrets, name
            assert set(re.findall(r"://\w*:(\w*)@", value)) <= secrets, name
        assert not any(secret in str(service["command"]) for secret in secrets)


def test_a_host_holds_only_its_own_secrets(env_file, services):
    held = {n for n, secret in read_env(env_file).items() if secret in str(services["host-1"])}
    assert held == {"HISTORY_PASSWORD", "RANKLOOP_TOKEN", "S3_HOST_SECRET"}


def test_secrets_are_fresh_private_and_never_overwritten(env_file, tmp_path):
    file = tmp_path / "env"
    write_env(file).check_returncode()
    secrets = read_env(file)
    assert len({*secrets.values(), *read_env(env_file).values()}) == 2 * len(secrets)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    Fernet(secrets["AIRFLOW_FERNET_KEY"])

    again = write_env(file)
    assert (again.returncode, read_env(file)) == (1, secrets)
    assert "exists" in again.stderr


def test_only_the_gpu_profile_asks_for_gpus_and_it_has_its_own_queue(services):
    assert [name for name, service in services.items() if "deploy" in service] == ["worker-gpu"]
    worker = services["worker-gpu"]
    [request] = worker["deploy"]["resources"]["reservations"]["devices"]
    assert (request["capabilities"], request["count"]) == (["gpu"], -1)  # -1 is "all"
    assert worker["profiles"] == ["gpu"]
    assert "--queues gpu" in " ".join(worker["command"])
    base, body = STAGES[worker["build"]["target"]]
    assert "--extra gpu" in body
    assert not re.search("--extra (all|stages)", body + STAGES[base][1])  # their TensorFlow differs


def test_redis_does_not_hand_out_a_task_again_while_it_may_still_run(services):
    setting = "AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT"
    longest = load_config(EXAMPLE / "rankloop.toml").airflow.timeout_hours * 3600
    assert int(services["worker-1"]["environment"][setting]) > longest


def test_airflow_queues_no_more_tasks_than_the_workers_take(services):
    workers = [services[name]["environment"] for name in ("worker-1", "worker-2")]
    slots = sum(int(worker["AIRFLOW__CELERY__WORKER_CONCURRENCY"]) for worker in workers)
    assert int(services["scheduler"]["environment"]["AIRFLOW__CORE__PARALLELISM"]) == slots


def test_the_build_context_holds_every_package_of_the_wheel_and_little_else():
    patterns = [p for p in (ROOT / ".dockerignore").read_text().splitlines() if p[0] != "#"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"README.md", "constraints.txt", "hatch_build.py", "pyproject.toml", "scorer"}
    needed |= {package.partition("/")[0] for package in packages}
    assert patterns[0] == "*"
    assert {pattern[1:] for pattern in patterns if pattern[0] == "!"} == needed


def test_the_plain_processes_get_the_files_that_the_images_hold():
    for stage, files in COPIED.items():
        copies = re.findall(r"(?m)^COPY .*?(\S+)/(\S+) (\S+)$", STAGES[stage][1])
        copies = [copy for copy in copies if not copy[1].endswith(".whl")]
        assert {folder + name for _, name, folder in copies} == set(files)
