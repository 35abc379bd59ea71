import gc
import os
import re
import sys
import tarfile
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rankloop_model  # noqa: F401  (its settings must come before any test imports TensorFlow)
from rankloop_core.store import open_store
from rankloop_tasks import scoring
from rankloop_tasks.stages import train
from tests.support.browser import browser  # noqa: F401  (a fixture)
from tests.support.extensions import install  # noqa: F401  (a fixture)
from tests.support.kubernetes import control_plane
from tests.support.servers import s3_server
from tests.support.sharing import OpenScorers, trained_once
from tests.support.site import Site
from tests.support.warehouses import PASSWORD, Csv, Delta, Iceberg, PostgreSQL, postgresql_server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],  # a busy machine fails no test
)
settings.load_profile("seeded")

gc.set_threshold(20_000)  # as the command line does


# The longest first, so that no worker is left alone with one at the end.
_LONGEST = ["test_expedia", "test_demo", "test_stack", "test_daily", "test_on_call"]
_NEED_SERVERS_OR_TRAIN = {
    "s3_endpoint",
    "_migrated",
    "two_releases",
    "warehouse",
    "bench",
    "cluster",
}


def pytest_configure(config):
    """All processes of one test run share trained models, and XLA's compiled programs."""
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    shared = os.environ.setdefault("RANKLOOP_TEST_SHARED", folder.name)
    os.environ.setdefault("TF_XLA_FLAGS", f"--tf_xla_persistent_cache_directory={shared}")
    # Compiling is most of a small training.
    os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test-quick` leaves out what is marked slow, here or in its own file."""
    for item in items:
        on_s3 = re.search(r"[\[-]s3[\]-]", item.name)
        if on_s3 or _NEED_SERVERS_OR_TRAIN & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: [*_LONGEST, item.path.stem].index(item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def _shared_work():
    """The tests in tests/model call the trainer itself, and tests/deploy the scorer itself."""
    with pytest.MonkeyPatch.context() as patch, closing(OpenScorers()) as scorers:
        patch.setattr(
            train, "train_candidate", trained_once(Path(os.environ["RANKLOOP_TEST_SHARED"]))
        )
        patch.setattr(scoring, "java_scorer", scorers)
        yield


@pytest.fixture(scope="module", autouse=True)
def _quick_collections():
    """Else each full collection of garbage would walk all the libraries."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test, nor a process that it starts, reaches the user's config, cache or AWS account."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "AIRFLOW", "MLFLOW_", "PG", "PYICEBERG_")) or name in (
                "RANKLOOP_CONFIG",
                "RANKLOOP_ERASURE_SECRET",
                "RANKLOOP_REDIS",
                "RANKLOOP_TOKEN",
            ):
                patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "test-access-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret-key",
            "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")),
            "XDG_STATE_HOME": str(tmp_path_factory.mktemp("state")),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    """A real SeaweedFS that checks signatures, with the bucket "tests"."""
    with s3_server(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def s3_location(s3_endpoint, monkeypatch):
    """An empty s3:// prefix, with the environment pointing at its server."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    return f"s3://tests/{uuid.uuid4().hex}"


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    on_s3 = request.param == "s3"
    return open_store(request.getfixturevalue("s3_location") if on_s3 else str(tmp_path / "store"))


@pytest.fixture(scope="session")
def postgresql(tmp_path_factory):
    with postgresql_server(tmp_path_factory.mktemp("postgresql") / "log") as address:
        yield address


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as cluster:
        yield cluster


@pytest.fixture
def warehouse(request, tmp_path, monkeypatch):
    """An empty place for tables of the kind that the test's parameter names."""
    if request.param == "postgresql":
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
        return PostgreSQL(request.getfixturevalue("postgresql"), f"s{uuid.uuid4().hex}")
    (folder := tmp_path / "lake").mkdir()
    return {"csv": Csv, "delta": Delta, "iceberg": Iceberg}[request.param](str(folder))


@pytest.fixture
def site(tmp_path):
    """A small simulated site with no logs yet."""
    return Site.create(tmp_path / "site")


@pytest.fixture(scope="session")
def two_releases(tmp_path_factory):
    site = Site.create(tmp_path_factory.mktemp("released") / "site")
    site.log_days(1, 4)
    for day in (3, 4):
        assert site.run(day).pushed
    return site


@pytest.fixture
def released_site(two_releases, tmp_path):
    """A site with logs of days 1 to 4, whose runs of days 3 and 4 each promoted a model."""
    return two_releases.copy(tmp_path / "released")


@pytest.fixture(scope="session")
def shop_of_last_release(tmp_path_factory):
    """A site with a live model, as the last release left it. Copy it before you change it."""
    folder = tmp_path_factory.mktemp("shop")
    with tarfile.open(Path(__file__).parent / "stores/c3b171a.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Site(folder)
