"""`init` on exports that share no column's name, and `doctor` on what it wrote."""

import json
import tomllib
from datetime import date

import jsonschema
import numpy as np
import pandas as pd
import pytest

from rankloop_core.config import load_config
from rankloop_core.config.logs import Notation
from rankloop_core.config.schema import config_schema
from rankloop_core.config.signals import is_derived
from rankloop_core.errors import UsageError
from rankloop_core.records.runs import current_run
from rankloop_core.store import open_store
from rankloop_ingest.guesses.config_text import config_text
from rankloop_ingest.guesses.reading import Request
from rankloop_model.signals.periods import days_read
from rankloop_tasks.commands.doctor import doctor
from rankloop_tasks.commands.init import init
from rankloop_tasks.run import derive_features
from rankloop_tasks.stages.check import check
from rankloop_tasks.stages.extract import extract
from tests.support.logs import many, plain_layout, write
from tests.support.servers import ROOT

SEARCHES, RESULTS, ITEMS = 600, 8, 120


def shop():
    """Four days of a shop, in which each search ends in one order."""
    random = np.random.default_rng(0)
    search = np.repeat(np.arange(SEARCHES), RESULTS)
    item = np.argsort(random.random((SEARCHES, ITEMS)))[:, :RESULTS].ravel()
    slot = np.tile(np.arange(RESULTS), SEARCHES)
    bought = slot == random.integers(RESULTS, size=SEARCHES)[search]
    tapped = bought | (random.random(len(slot)) < 0.1)
    price = (random.lognormal(6.5, 0.5, ITEMS)[item] * random.uniform(0.9, 1.1, len(item))).round(2)
    tags = [
        json.dumps([t for t in ("eco", "gift wrap") if random.random() < 0.5]) for _ in range(ITEMS)
    ]
    user = random.integers(400, size=SEARCHES)[search]
    return pd.DataFrame(
        {
            "requestId": [f"r{at}" for at in search],
            "eventTime": pd.Timestamp("2026-03-13") + pd.to_timedelta(search * 570, "s"),
            "searchQuery": np.array(["lamp", "rug", "mug"])[search % 3],
            "userId": user,
            "email": [f"u{at}@example.com" for at in user],
            "SKU": [f"{at:05}" for at in item],
            "slot": slot,
            "rankShown": slot + 1,
            "modelScore": -slot - random.random(len(slot)).round(3) / 2,
            "oldRelevance": 1 / (slot + 2),
            "Unit Price": price,
            "stars": np.where(item % 7, item % 5 + 0.5, np.nan),
            "stock": np.where(
                random.random(len(item)) < 0.1, -999, random.integers(50, size=len(item))
            ),
            "brandId": item % 6,
            "tags": np.array(tags)[item],
            "currency": "EUR",
            "dwellSeconds": tapped * random.integers(1, 90, len(slot)),
            "orderValue": np.where(bought, price, np.nan),
            "wasTapped": tapped,
            "isPurchased": bought,
        }
    )


def never_asked(question, option, likely):
    raise UsageError(f"{option}: {', '.join(likely)}")


def initialised(folder, logs, ask=never_asked, roles=None, **more):
    out = folder / "rankloop.toml"
    return init(
        Request(str(folder / logs), out, roles or {}, Notation(), **more), ask
    ), load_config(out)


@pytest.fixture(scope="module")
def spreadsheet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    text = shop().to_csv(
        index=False, sep=";", decimal=",", na_rep="n/a", date_format="%d/%m/%Y %H:%M"
    )
    (folder / "Shop März.csv").write_text(f"\ufeffSearches;;;\n\n{text}", newline="\r\n")
    return folder, *initialised(folder, "Shop März.csv")


def test_roles_and_notation_are_told_from_names_and_values(spreadsheet):
    _, _, config = spreadsheet
    assert config.logs.columns.model_dump(exclude_none=True) == {
        "search": "requestId",
        "time": "eventTime",
        "listing": "SKU",
        "booked": "isPurchased",
        "clicked": "wasTapped",
        "position": "slot",
        "guest": "userId",
        "price": "Unit Price",
        "score": "modelScore",
    }
    assert (config.logs.null, config.logs.time_format) == (("-999", "n/a"), "%d/%m/%Y %H:%M")


def test_logs_are_kept_for_ever_unless_told_and_then_the_window_fits_them(spreadsheet):
    folder, told, config = spreadsheet
    assert (config.retention.log_days, "until you set" in str(told)) == (None, True)
    request = Request(str(folder / "Shop März.csv"), folder / "short.toml", {}, Notation())
    told = init(request, never_asked, ask_log_days=lambda: 60)
    short = load_config(request.out)
    assert (short.retention.log_days, len(days_read(told.day, short.recipe))) == (60, 59)


def test_a_quantity_paged_positions_hives_nulls_and_nested_fields_are_recognised(tmp_path):
    logs = shop()[["requestId", "eventTime", "SKU", "slot", "Unit Price", "stars", "isPurchased"]]
    logs["eventTime"] += pd.to_timedelta(logs["slot"] // 4 * 30, "s")
    logs["slot"] %= 4
    logs["isPurchased"] *= 1 + np.arange(len(logs)) % 3
    logs["stars"] = [r"\N" if np.isnan(each) else str(each) for each in logs["stars"]]
    logs["item"] = [{"price": each} for each in logs.pop("Unit Price")]
    logs.to_parquet(tmp_path / "logs.parquet")
    _, config = initialised(tmp_path, "logs.parquet")
    roles = config.logs.columns
    assert (roles.booked, roles.position, roles.price) == ("isPurchased", "slot", "item.price")
    assert set(config.features.numeric) == {"item.price", "stars"}


def test_features_get_their_kinds(spreadsheet):
    features = spreadsheet[2].features
    logged = tuple(name for name in features.numeric if not is_derived(name))
    assert logged == ("Unit Price", "stars", "stock", "tags[eco]", "tags[gift wrap]")
    assert features.categorical == ("searchQuery", "brandId")
    assert features.static == ("stars", "tags[eco]", "tags[gift wrap]", "brandId")


@pytest.mark.parametrize(
    ("column", "why"),
    [
        ("orderValue", "only where the listing was booked"),
        ("dwellSeconds", "only where the listing was clicked"),
        ("rankShown", "the position again"),
        ("oldRelevance", "the old ranker's output"),
        ("currency", "the same value"),
    ],
)
def test_what_is_left_out_is_explained_in_the_config(spreadsheet, column, why):
    folder, result, _ = spreadsheet
    assert why in result.left_out[column]
    assert f"# - {column}: " in (folder / "rankloop.toml").read_text()


def test_the_config_reads_every_row_stores_no_address_and_has_no_model_table(spreadsheet):
    folder, result, config = spreadsheet
    summary = extract(open_store(config.store), config, result.day)
    assert (result.day, summary.rows, summary.quarantined) == (date(2026, 3, 16), 4800, 0)
    assert config.logs.drop == ("email",)
    assert "model" not in tomllib.loads((folder / "rankloop.toml").read_text())


@pytest.mark.slow
def test_the_starter_suite_passes_beside_the_logs_catches_a_fault_and_is_never_overwritten(
    tmp_path,
):
    def failures(log):
        log.to_csv(tmp_path / "log.csv", index=False)
        extract(store, config, date(2026, 3, 16))
        derive_features(store, run := current_run(store, date(2026, 3, 16)))
        return check(store, run).failures

    log, suite = shop(), tmp_path / "rankloop.suite.json"
    log.to_csv(tmp_path / "log.csv", index=False)
    _, config = initialised(tmp_path, tmp_path)
    store = open_store(config.store)
    assert failures(log) == ()
    found = failures(log.assign(**{"Unit Price": -log["Unit Price"]}))
    assert [one.feature for one in found if one.check == "suite"] == ["Unit Price"]
    suite.write_text("edited")
    initialised(tmp_path, tmp_path / "log.csv")
    assert suite.read_text() == "edited"


def test_partitioned_parquet_with_its_listings_apart_and_a_column_that_breaks(tmp_path):
    rows = shop().rename(columns={"requestId": "qid", "SKU": "doc", "isPurchased": "converted"})
    rows["ts"] = rows.eventTime.astype("datetime64[ms]").astype(int)
    rows["country"] = np.where(rows.userId % 2, "BR", "PT")
    rows["fee"] = rows["Unit Price"].where(rows.eventTime < "2026-03-16")
    logged = rows[["qid", "ts", "doc", "converted", "country", "fee"]]
    logged.to_parquet(tmp_path / "logs", partition_cols=["country"])
    items = rows[["doc", "stars"]].drop_duplicates().rename(columns={"doc": "id"})
    items.assign(updated_at="2026-03-01").to_json(
        tmp_path / "items.jsonl", orient="records", lines=True
    )
    result, config = initialised(tmp_path, "logs", listings=str(tmp_path / "items.jsonl"))
    assert (config.logs.listings.listing, config.logs.listings.time) == ("id", "updated_at")
    assert (result.columns["market"], result.numeric) == ("country", ("stars",))
    assert "would fail the checks" in result.left_out["fee"]


def test_what_cannot_be_told_is_asked_with_the_likely_answers(tmp_path):
    rows = shop()[["requestId", "eventTime", "SKU", "stars", "isPurchased"]]
    rows = rows.assign(eventTime=rows.eventTime - pd.Timedelta(days=10))
    rows.rename(columns={"isPurchased": "y"}).to_csv(
        tmp_path / "a.csv", index=False, date_format="%m/%d/%Y"
    )
    asked = {}

    def ask(question, option, likely):
        asked[option] = list(likely)
        return {"--booked": "Y", "--time-format": "%m/%d/%Y"}[option]

    result, _ = initialised(tmp_path, "a.csv", ask)
    assert asked == {"--booked": ["y"], "--time-format": ["%d/%m/%Y", "%m/%d/%Y"]}
    assert (result.columns["booked"], result.day) == ("y", date(2026, 3, 6))


def few_columns():
    rows = shop()[:800][["requestId", "eventTime", "SKU", "slot", "brandId", "isPurchased"]]
    return rows.assign(ages=[f"{at % 3 + 1},17" for at in range(len(rows))])


def test_a_decimal_mark_that_the_file_leaves_open_is_asked_and_written(tmp_path):
    rows = few_columns().assign(price=lambda rows: [f"{int(sku) * 20:,}" for sku in rows.SKU])
    rows.to_csv(tmp_path / "a.csv", index=False, sep=";")
    with pytest.raises(UsageError, match="--decimal-mark"):
        initialised(tmp_path, "a.csv")
    result, config = initialised(tmp_path, "a.csv", ask=lambda *_: ".")
    assert config.logs.decimal_mark == "."
    assert (result.numeric, result.categorical) == (("price",), ("brandId", "ages"))


def test_lists_of_ids_are_no_decimals_and_a_doubt_is_said(tmp_path):
    rows = few_columns().rename(columns={"isPurchased": "ISPURCHASED"})
    rows = rows.assign(tag_ids=rows.ages, seen=np.where(rows.slot % 2, "5,6", "4,5,6"))
    rows.to_csv(tmp_path / "a.csv", index=False, sep="\t", date_format="%Y%m%d%H")
    result, _ = initialised(tmp_path, "a.csv")
    assert result.numeric == ("ages", "tag_ids[1]", "tag_ids[2]", "tag_ids[3]", "seen[4]")
    assert result.warnings[-1].startswith("The commas in ages are read as decimals.")
    assert result.day == date(2026, 3, 13)


@pytest.mark.slow
def test_without_a_terminal_it_names_the_option_and_overwrites_nothing(site):
    shop().rename(columns={"isPurchased": "y"}).to_csv(site.folder / "a.csv", index=False)
    assert "--force" in site.command("init", "a.csv", status=2).stderr
    assert "Give it with --booked" in site.command("init", "a.csv", "--force", status=2).stderr
    assert site.config.name == "homes"


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [True, False])
def test_rates_and_affinities_are_proposed_where_listings_and_guests_return(tmp_path, repeats):
    random, search = np.random.default_rng(0), np.repeat(np.arange(600), 5)
    drawn = np.concatenate([random.choice(40, 5, replace=False) for _ in range(600)])
    item = drawn if repeats else np.arange(len(search))
    logs = {
        "search_id": search,
        "time": pd.Timestamp("2026-03-01") + pd.to_timedelta(search * 24, "min"),
        "item_id": item,
        "user_id": search % 50 if repeats else search,
        "position": np.tile(np.arange(1, 6), 600),
        "clicked": (random.random(len(search)) < 0.2).astype(int),
        "query": np.array(["red lamp", "oak desk"])[search % 2],
        "colour": np.array(["red", "green", "blue"])[item % 3],
    }
    pd.DataFrame(logs).to_csv(tmp_path / "logs.csv", index=False)
    features = initialised(tmp_path, "logs.csv")[1].features
    compared = [f"affinity.{kind}{by}" for kind in ("", "skipped.") for by in ("colour", "item_id")]
    assert [name for name in features.numeric if "affinity" in name] == compared * repeats
    assert [rate.by for rate in features.rates] == [("item_id",), ("query", "item_id")] * repeats


def test_a_name_stays_text_in_the_config():
    name = 'a"\n[model]\x7f\\ 🏠'
    settings = {"features": {"numeric": [name]}}
    assert tomllib.loads(config_text(settings, {"features": [name]})) == settings


def test_the_schema_takes_the_projects_configs_and_refuses_mistakes(spreadsheet):
    validator = jsonschema.Draft202012Validator(config_schema())
    files = [*ROOT.glob("examples/*/rankloop.toml"), *ROOT.glob("sandbox/*/*.toml")]
    for file in [*files, spreadsheet[0] / "rankloop.toml"]:
        validator.validate(settings := tomllib.loads(file.read_text()))
    assert not validator.is_valid(settings | {"window": {"train_dayz": 3}})
    assert not validator.is_valid(settings | {"logs": {"path": "x", "columns": {"search": "s"}}})


def diagnosed(site):
    return {each.part: each for each in doctor(site.config_file, date(2026, 3, 3)).findings}


def test_doctor_passes_a_sound_site_and_leaves_nothing_in_its_store(site):
    write(plain_layout(site), many(8))
    found = diagnosed(site)
    assert [found[part].status for part in ("config", "logs", "store", "java")] == ["ok"] * 4
    assert site.stored_files() == {}


def test_doctor_names_each_fault_with_its_fix(site, monkeypatch):
    write(plain_layout(site), many(8))
    site.configure(store="rankloop.toml/store", features={"numeric": ["prise"]})
    monkeypatch.setenv("PATH", "")
    found = diagnosed(site)
    assert 'no column "prise". Is it "price"?' in found["logs"].message
    assert "permissions" in found["store"].message
    assert "Java 17" in found["java"].message

    site.configure(checks={"suites": ["ours.json"]})
    assert "ours.json cannot be read" in diagnosed(site)["config"].message

    site.configure(window={"train_dayz": 3})
    found = diagnosed(site)
    assert 'Did you mean "train_days"?' in found["config"].message
    assert (found["config"].exit_status, found["logs"].status) == (2, "skipped")
