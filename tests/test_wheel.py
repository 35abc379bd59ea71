"""The wheel, as someone without the checkout gets it."""

import ast
import json
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions, requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.servers import ROOT

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = sorted(path.parent for path in ROOT.glob("*/rankloop*/__init__.py"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """`make install` has run the hooks. Again, they would replace the jar under other tests."""
    folder = tmp_path_factory.mktemp("dist")
    build = ["hatchling", "build", "--no-hooks", "--target", "wheel", "--directory", folder]
    subprocess.run([sys.executable, "-m", *build], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def programs(wheel, tmp_path_factory):
    """An environment that borrows our libraries, but has rankloop from the wheel alone."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    install = ["uv", "pip", "install", "--offline", "--no-deps", "--python", folder, wheel]
    subprocess.run(install, cwd=folder, check=True)
    # Python does not follow the .pth files in a folder that one names, so not to the checkout.
    [libraries] = folder.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin"


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_holds_every_file_of_every_package_and_nothing_else(wheel):
    ours = {
        path.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {"rankloop_deploy/rankloop.jar", "rankloop_core/proto/model_pb2.py"} < ours
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == ours


def test_the_installed_command_reads_a_model_scores_in_java_and_writes_a_page(
    programs, released_site
):
    printed = output_of(programs / "rankloop", "explain", "--json", cwd=released_site.folder)
    explained = json.loads(printed)
    before, live = (release.version for release in released_site.releases)
    assert (explained["model"], explained["against"]) == (live, before)
    separation = {feature["name"]: feature["separation"] for feature in explained["features"]}
    assert set(separation) == set(released_site.config.features.names)
    assert separation["nights"] == 0 < separation["rating"] <= 1
    assert "the model before it" in (released_site.folder / f"explain-{live}.html").read_text()


def test_the_installed_loader_gives_the_dags(programs, site, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(site.folder / "airflow"))
    code = "from rankloop_dags import loader; print(loader.__file__, *loader.airflow_dags())"
    file, *dags = (
        output_of(programs / "python", "-c", code, cwd=site.folder).splitlines()[-1].split()
    )
    assert file.startswith(str(programs.parent))
    assert {"rankloop_homes", "rankloop_homes_watch", "rankloop_homes_rollback"} <= set(dags)


def distributions_of(extra):
    """All that installing rankloop with this extra brings."""
    project = PROJECT["project"]
    seen, waiting = set(), [Requirement(f"rankloop[{extra}]")]
    while waiting:
        wanted = waiting.pop()
        for option in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), option)) not in seen:
                seen.add(key)
                if wanted.name == "rankloop":
                    lines = project["optional-dependencies"].get(option, project["dependencies"])
                else:
                    lines = requires(wanted.name) or ()
                needs = map(Requirement, lines)
                waiting += [
                    n for n in needs if not n.marker or n.marker.evaluate({"extra": option})
                ]
    return {name for name, _ in seen}


def libraries_imported_by(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in [node.module] if hasattr(node, "module") else [a.name for a in node.names]:
                top = name.partition(".")[0]
                if top not in sys.stdlib_module_names and not top.startswith("rankloop"):
                    yield top


def test_each_extra_brings_all_that_its_code_imports_and_not_the_others_bulk():
    own_extra = {"mirror": "mlflow"} | {name: name for name in ("delta", "iceberg", "postgresql")}
    brought = {name: distributions_of(name) for name in ("airflow", "stages", *own_extra.values())}
    providers = packages_distributions()
    lacking = []
    for file in (file for package in PACKAGES for file in package.rglob("*.py")):
        of_airflow = file.is_relative_to(ROOT / "dags") or file.stem == "descendants"
        have = brought["airflow" if of_airflow else "stages"]
        have = have | brought.get(own_extra.get(file.stem), set())
        lacking += [
            (file.name, library)
            for library in libraries_imported_by(file)
            if not have & set(map(canonicalize_name, providers.get(library, ())))
        ]
    assert lacking == [("backend.py", "jax")]  # only for those who have made it Keras's back end
    bulk = {"duckdb", "great-expectations", "lightgbm", "matplotlib", "scipy", "keras"}
    assert not bulk & brought["airflow"]
    assert not {"apache-airflow-core", "celery", "docker"} & brought["stages"]
