"""The DAGs use only what Airflow promises to keep. This reads source, and imports no Airflow."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.servers import ROOT

AIRFLOW = Path(find_spec("airflow").origin).parent
SDK = ast.literal_eval(
    re.search(r"(?ms)^__all__ = (\[.*?\])", (AIRFLOW / "sdk/__init__.py").read_text())[1]
)
# From Airflow's page "Public Interface" and the Task SDK's reference.
PUBLIC = re.compile(
    rf"airflow\.(sdk\.({'|'.join(SDK)}|exceptions\.[A-Z]\w+|log\.mask_secret)"
    r"|plugins_manager\.AirflowPlugin|(providers|timetables)(\.[A-Za-z]\w*)+)"
)


def private_uses(source):
    nodes = list(ast.walk(ast.parse(source)))
    names = [
        f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    imported = [name for name in names if name.partition(".")[0] == "airflow"]
    # A subclass of ours must not touch, or override, what its bases keep to themselves.
    modules = (AIRFLOW.joinpath(*name.split(".")[1:-1]).with_suffix(".py") for name in imported)
    bases = [*filter(Path.is_file, modules), *AIRFLOW.glob("sdk/bases/*.py")] if imported else []
    theirs = set(re.findall(r"(?:self\.|    def )(_[a-z]\w*)", "".join(map(Path.read_text, bases))))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    classes = (node for node in nodes if isinstance(node, ast.ClassDef))
    members = {getattr(member, "name", None) for each in classes for member in each.body}
    return {n for n in imported if not PUBLIC.fullmatch(n)} | (theirs & (attributes | members))


def test_the_dags_use_no_private_api():
    found = {str(file): private_uses(file.read_text()) for file in ROOT.glob("dags/**/*.py")}
    assert len(found) > 20
    assert {file: uses for file, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    ("source", "use"),
    [
        ("from airflow.models.dag import DagModel", "airflow.models.dag.DagModel"),
        ("def f():\n import airflow.utils.session", "airflow.utils.session"),
        ("from airflow.sdk.log import mask_secret, redact", "airflow.sdk.log.redact"),
        (
            "from airflow.providers.docker.operators.docker import DockerOperator\n"
            "class Ours(DockerOperator):\n def f(self): self._private_environment = self._ours",
            "_private_environment",
        ),
    ],
)
def test_a_private_use_is_found(source, use):
    assert private_uses(source) == {use}
