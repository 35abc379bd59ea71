"""Builds each image, has it do its job as its own user, and gives its size.

It needs root, debootstrap and buildah. A step that fails ends it.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import httpx
import psutil
import tomlkit

from benchmarks.images.buildah import Buildah
from rankloop_sandbox.marketplace import Marketplace
from rankloop_sandbox.site import write_config, write_log

_USER = 50000
_DAY = "2026-03-03"


@dataclass(frozen=True)
class Container:
    buildah: Buildah
    name: str
    site: Path
    entry_point: list[str]

    def command(self, *words: str) -> list[str]:
        options = (f"--volume={self.site}:/site", "--env=RANKLOOP_CONFIG=/site/rankloop.toml")
        return self.buildah.command("run", *options, self.name, "--", *words)

    def output(self, *words: str) -> str:
        return subprocess.check_output(self.command(*words), text=True).strip()

    def rankloop(self, *words: str) -> Any:
        return json.loads(self.output("rankloop", *words, "--json"))

    def megabytes(self, folder: str) -> int:
        """As root, who can read all of it."""
        du = self.buildah.output("run", "--user=0", self.name, "--", "du", "-sxB", "MB", folder)
        return int(du.partition("MB")[0])


def _stages(container: Container) -> dict[str, object]:
    """A whole run: DuckDB, Great Expectations, TensorFlow, LightGBM and the Java scorer."""
    container.output(*container.entry_point)
    container.rankloop("run", "--day", _DAY)
    return {"doctor_ok": container.rankloop("doctor")["ok"]}


def _host(container: Container) -> dict[str, object]:
    """Serves the model that the stages' image trained, and stops on SIGTERM."""
    url_file = container.site / "url"
    serve = container.command(*container.entry_point, "--port=0", "--url-file=/site/url")
    with subprocess.Popen(serve, stdout=sys.stderr) as process:
        try:
            while not url_file.exists() and process.poll() is None:
                time.sleep(0.2)
            with httpx.Client(base_url=url_file.read_text(), trust_env=False) as http:
                while http.get("/ready").is_error:
                    time.sleep(0.2)
                reply = http.post("/score", json={"rows": [{"price": 80}]}).raise_for_status()
        finally:
            for child in psutil.Process(process.pid).children(recursive=True):
                if child.name() == "java":
                    child.terminate()
    return {"served": reply.json()["model"], "status_after_sigterm": process.returncode}


def _airflow(container: Container) -> dict[str, object]:
    """Runs a DAG from the image's own DAGs folder, whose task calls the image's `rankloop`."""
    version = container.output(*container.entry_point)
    container.output("airflow", "db", "migrate")
    conf = json.dumps({"day": "2026-03-01", "reason": "A trial of the image", "undo": False})
    container.output("airflow", "dags", "test", "rankloop_homes_exclude", "--conf", conf)
    container.output("python", "-c", "import rankloop_dags.containers.pod")
    return {"airflow": version}


def _gpu(container: Container) -> dict[str, object]:
    cuda = "import tensorflow as tf; print(tf.test.is_built_with_cuda())"
    findings = container.rankloop("doctor")["findings"]
    return {
        "airflow": container.output(*container.entry_point),
        "built_with_cuda": container.output("python", "-c", cuda) == "True",
        "devices": next(each["message"] for each in findings if each["part"] == "gpu"),
    }


_JOBS: dict[str, Callable[[Container], dict[str, object]]] = {
    "stages": _stages,
    "host": _host,
    "airflow": _airflow,
    "gpu": _gpu,
}


def _write_site(folder: Path) -> None:
    """Three simulated days, and a margin that so little traffic can decide."""
    file = write_config(folder)
    settings = {
        "window": {"train_days": 2, "holdout_days": 1, "label_wait_days": 0},
        "model": {"kind": "blend", "max_epochs": 3},
        "gate": {"margin": 0.5, "first_margin": 0.5},
    }
    file.write_text(tomlkit.dumps(tomlkit.parse(file.read_text()).unwrap() | settings))
    market = Marketplace(randomised_share=0.3)
    for day in (date(2026, 3, number) for number in (1, 2, 3)):
        write_log(folder, day, market.day(day, 300))
    shutil.chown(folder, _USER)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(".tools/images"), help="for layers")
    parser.add_argument("--without-gpu", action="store_true", help="whose image is the largest")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    buildah, results = Buildah(options.folder.resolve()), {}
    buildah.make_base()
    with tempfile.TemporaryDirectory() as scratch:
        _write_site(site := Path(scratch))
        for target, job in _JOBS.items():
            if target == "gpu" and options.without_gpu:
                continue
            buildah.build(target)
            with buildah.container(f"rankloop-{target}") as name:
                container = Container(buildah, name, site, buildah.entry_point(target))
                results[target] = {
                    "megabytes": container.megabytes("/"),
                    "megabytes_in_opt": container.megabytes("/opt"),
                    "user": int(container.output("id", "-u")),
                    **job(container),
                }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
