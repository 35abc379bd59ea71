"""A team's own package, outside the checkout."""

import importlib
import sys
import textwrap

import pytest

PACKAGE = "our_ranking"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(guards=SOURCE)` writes `our_ranking.guards`, for this process and its children."""
    folder = tmp_path / "site-packages" / PACKAGE
    folder.mkdir(parents=True)
    (folder / "__init__.py").touch()
    monkeypatch.syspath_prepend(folder.parent)
    monkeypatch.setenv("PYTHONPATH", str(folder.parent), prepend=":")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def write(**modules):
        for name, source in modules.items():
            (folder / f"{name}.py").write_text(textwrap.dedent(source))
        forget()
        return folder

    yield write
    forget()
