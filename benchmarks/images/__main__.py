"""Builds each image, has it do its job as its own user, and gives its size.

It needs root, debootstrap, buildah, ip and Helm. A step that fails ends it.
"""

import argparse
import json
import shutil
import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

import tomlkit

from benchmarks.images import host
from benchmarks.images.buildah import Buildah
from benchmarks.images.container import USER, Container, container_of
from rankloop_sandbox.marketplace import Marketplace
from rankloop_sandbox.site import write_config, write_log

_DAY = "2026-03-03"


def _stages(container: Container) -> dict[str, object]:
    """A whole run: DuckDB, Great Expectations, TensorFlow, LightGBM and the Java scorer."""
    container.output(*container.entry_point)
    container.rankloop("run", "--day", _DAY)
    return {"doctor_ok": container.rankloop("doctor")["ok"]}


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
    "host": host.serve,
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
    shutil.chown(folder, USER)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(".tools/images"), help="for layers")
    parser.add_argument("--only", nargs="+", choices=list(_JOBS), default=list(_JOBS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    buildah, results = Buildah(options.folder.resolve()), {}
    buildah.make_base()
    with tempfile.TemporaryDirectory() as scratch:
        _write_site(site := Path(scratch))
        for target in options.only:
            buildah.build(target)
            with container_of(buildah, target, site) as container:
                results[target] = {
                    "megabytes": container.megabytes("/"),
                    "megabytes_in_opt": container.megabytes("/opt"),
                    "user": int(container.output("id", "-u")),
                    **_JOBS[target](container),
                    "written_outside_volumes": len(container.written()),
                }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
