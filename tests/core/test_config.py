import pytest

from rankloop_core.config import load_config
from rankloop_core.errors import UsageError
from tests.support.site import Site


def test_relative_paths_start_at_the_config_file(site, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    config = load_config(site.config_file.relative_to(tmp_path))
    assert config.store == str(site.folder / "store")
    assert config.logs.path == str(site.folder / "logs/*.csv")


def test_the_recipe_does_not_depend_on_where_things_lie(site, tmp_path):
    elsewhere = Site.create(tmp_path / "elsewhere")
    elsewhere.configure(store="s3://bucket/x", serve={"port": 1})
    assert elsewhere.config.recipe == site.config.recipe


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        (
            {"window": {"trian_days": 3}},
            'window: unknown key "trian_days". Did you mean "train_days"',
        ),
        ({"window": {"holdout_days": 0}}, "window.holdout_days: Input should be greater"),
        ({"logs": {"columns": {"time": None}}}, "logs.columns.time: Field required"),
        ({"features": {"static": ["view"]}}, '"view" is static, but neither'),
        ({"features": {"categorical": ["Price"], "static": []}}, '"price" is listed twice'),
        ({"features": {"numeric": ["position"], "static": []}}, "unknown when a search is ranked"),
        ({"logs": {"drop": ["price"]}}, '"price" is in logs.drop'),
        ({"checks": {"volatile": ["prise"]}}, '"prise" is in checks.volatile'),
        ({"store": "gs://bucket"}, "store: must be a path or start with s3://"),
        ({"name": "../up"}, "name: String should match"),
        ({"gate": {"margin": float("nan")}}, "gate.margin"),
    ],
)
def test_a_wrong_setting_is_named(site, changes, complaint):
    site.configure(**changes)
    with pytest.raises(UsageError) as raised:
        load_config(site.config_file)
    assert complaint in str(raised.value)


def test_a_file_that_is_not_toml_or_not_there_says_so(site):
    site.config_file.write_text("name = ")
    with pytest.raises(UsageError, match="cannot be read as TOML"):
        load_config(site.config_file)
    with pytest.raises(UsageError, match="There is no config at"):
        load_config(site.folder / "other.toml")
