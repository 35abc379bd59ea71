import numpy as np
import pyarrow as pa
import pytest

from rankloop_core.errors import RefusedError, UsageError
from rankloop_core.partitions import search_sizes
from rankloop_core.records.models import read_model
from rankloop_core.records.runs import current_run
from rankloop_tasks.commands.explain import explain_model
from rankloop_tasks.scoring import java_ranker
from rankloop_tasks.stages.build import build
from rankloop_tasks.stages.extract import extract, prepare
from rankloop_tasks.stages.train import fit
from rankloop_validation.explain.findings import explanation_section, findings
from rankloop_validation.explain.sample import draw_sample
from tests.support.logs import many, plain_layout, row, write
from tests.support.site import Site, march

pytestmark = pytest.mark.slow


def scrambled(impressions):
    reviews = np.random.default_rng(0).permutation(impressions["reviews"].to_numpy())
    place = impressions.schema.get_field_index("reviews")
    return impressions.set_column(place, "reviews", pa.array(reviews))


def trained(folder, change):
    site = Site.create(folder)
    site.configure(
        features={"location": {"latitude": "latitude", "longitude": "longitude", "city": "city"}}
    )
    site.log_days(1, 2, change=change, searches=1_500)
    site.log(3)
    run = prepare(site.store, site.config, march(3)).run
    build(site.store, run)
    return site.store, run, fit(site.store, run, run.recipe.model).SerializeToString()


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("sound"), lambda impressions: impressions)


def test_reviews_are_flagged_in_a_model_trained_on_scrambled_ones_and_not_in_a_sound_one(
    sound, tmp_path
):
    store, run, sound_model = sound
    found = findings(
        store, run, java_ranker, trained(tmp_path, scrambled)[2], sound_model, "the live model"
    )
    faulty, good = found.explanation, found.against.explanation
    assert "reviews" in faulty.ignored
    assert "reviews" not in good.ignored
    assert "reviews" in found.against.change.newly_ignored
    assert faulty.features["reviews"].topbot.separation < good.features["reviews"].topbot.separation
    assert found.city_map.city == "Lisbon"
    assert found.city_map.preference.std() > 0


def test_an_unknown_city_is_answered_with_the_known_ones(sound):
    with pytest.raises(UsageError, match=r'no search in "Atlantis".*cities: Lisbon, '):
        findings(*sound[:2], java_ranker, sound[2], None, "", city="Atlantis")


def test_a_model_that_is_not_live_is_set_beside_the_live_one_on_the_day_asked_for(released_site):
    site, page = released_site, released_site.folder / "page.html"
    first, live = (release.version for release in site.releases)
    explained = explain_model(site.store, first, march(4), None, page)
    assert (explained.model, explained.against, explained.day) == (first, live, march(4))
    assert 0 < explained.change.overlap < 1
    assert "What changed against the live model" in page.read_text()


def test_a_missing_model_run_or_holdout_is_refused_with_the_next_step(site, released_site):
    with pytest.raises(RefusedError, match="No model is live"):
        explain_model(site.store, None, None, None, None)
    store = released_site.store
    with pytest.raises(RefusedError, match="no run for 2026-03-09"):
        explain_model(store, None, march(9), None, None)
    store.delete(current_run(store, march(4)).partitions[-1].key)
    with pytest.raises(RefusedError, match="has been pruned"):
        explain_model(store, None, None, None, None)


def test_a_report_says_why_it_has_no_explanation(released_site):
    store = released_site.store
    extract(store, released_site.config, march(5))
    model = read_model(store, released_site.pointer.live_version)[1]
    section = explanation_section(store, current_run(store, march(5)), java_ranker, model, None)
    assert "has no search with two results" in section


def test_a_sample_is_of_whole_searches_and_bounded_in_searches_and_in_rows(site):
    long = [row(f"s{at // 150}", f"l{at}", "2026-03-03 10:00:00") for at in range(1_500)]
    write(plain_layout(site), many(400) + long)
    run = prepare(site.store, site.config, march(5)).run

    def sizes(day):
        partitions = run.partitions_on([march(day)])
        return search_sizes(draw_sample(site.store, partitions, run.recipe, 10, "true")).tolist()

    assert (sizes(2), sizes(3)) == ([4] * 10, [150] * 3)
