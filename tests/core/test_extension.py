import shutil
import sys
from datetime import date

import pytest
from pydantic import ValidationError

from rankloop_core.config.extension import Extension, code_of
from rankloop_core.config.section import Section
from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.records.runs import Run

DOUBLE = Extension("our_ranking.maths:double")
SOURCE = "def double(x): return 2 * x\nlimit = 3"


class Settings(Section):
    steps: tuple[Extension, ...]


@pytest.mark.parametrize(
    "text", ["ours", "ours.double", ":x", "a b:c", "a:b:c", ".a:b", "a/b.py:c"]
)
def test_another_spelling_is_refused(text):
    with pytest.raises(ValidationError, match="not of the form"):
        Settings(steps=[text])


def test_reading_settings_and_taking_digests_run_no_code(install):
    install(__init__="raise SystemExit", maths="raise SystemExit")
    assert list(code_of(Settings(steps=[str(DOUBLE)]))) == [DOUBLE]
    assert "our_ranking" not in sys.modules


def test_the_digest_follows_the_whole_package_and_not_its_place(install, tmp_path, monkeypatch):
    install(maths=SOURCE, other="a = 1")
    before = DOUBLE.digest()
    folder = install(other="a = 2")
    changed = DOUBLE.digest()
    shutil.copytree(folder, tmp_path / "elsewhere" / folder.name)
    install(other="a = 3")
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    assert before != changed == DOUBLE.digest()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nowhere_at_all.maths:double", 'no source file of "nowhere_at_all"'),
        ("our_ranking.math:double", "No module named 'our_ranking.math'"),
        ("our_ranking.maths:triple", 'has no function or class "triple"'),
        ("our_ranking.maths:limit", 'has no function or class "limit"'),
        ("our_ranking.broken:double", "ZeroDivisionError"),
    ],
)
def test_what_cannot_be_loaded_is_named_with_the_cause(install, name, cause):
    install(maths=SOURCE, broken="1 / 0")
    with pytest.raises(UsageError, match=cause) as caught:
        Extension(name).load()
    assert (caught.value.code, caught.value.fields) == ("bad_extension", {"extension": name})


def test_changed_code_is_run_neither_for_an_old_run_nor_from_an_old_import(install):
    folder = install(maths=SOURCE)
    run = Run.model_construct(day=date(2026, 3, 1), code=code_of([DOUBLE]))
    assert run.load(DOUBLE)(4) == 8
    (folder / "maths.py").write_text("def double(x): return x + x")
    with pytest.raises(RefusedError, match='clear "extract"'):
        run.load(DOUBLE)
    with pytest.raises(UsageError, match="Restart Python"):
        DOUBLE.load()
