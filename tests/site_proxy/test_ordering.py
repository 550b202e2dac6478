"""Our order and the site's boosts together, and courses that our copy lacks."""

from contextlib import contextmanager

import pytest

from tests.site_proxy.harness import call, proxying
from tests.site_proxy.platforms import COURSES, edx_document, edx_search, edx_text, richie_search

ALL = "?size=100"
RUNS = [f"run{run}" for run in range(8)]


def boosted(text, ids, mode, weight):
    """As Richie does for a course's state, or course-discovery for its pacing."""
    functions = [{"filter": {"ids": {"values": ids}}, "weight": weight}]
    return {"query": {"function_score": {"query": edx_text(text), "functions": functions, "boost_mode": mode}}}


@contextmanager
def written(site, **courses):
    """Behind the proxy's back. Afterwards the index is as it was."""
    try:
        for key, course in courses.items():
            call(site.cluster, f"/{site.index}/_doc/{key}?refresh=true", edx_document(course), "PUT")
        yield
    finally:
        for key in courses:
            earlier = next((edx_document(course) for course in COURSES if course.id == key), None)
            call(site.cluster, f"/{site.index}/_doc/{key}?refresh=true", earlier, "PUT" if earlier else "DELETE")


@pytest.mark.parametrize(("mode", "weight"), [("multiply", 80), ("sum", 500)])
def test_no_boost_lifts_a_loose_match_over_a_close_one(edx, mode, weight):
    found = edx.search({"query": edx_text("predictive regression models")}, ALL).ids
    assert found[0] == "ml" and len(found) > 1
    assert edx.search(boosted("predictive regression models", found[1:], mode, weight)).ids[0] == "ml"


@pytest.mark.parametrize(("mode", "weight"), [("multiply", 1.2), ("sum", 3)])
@pytest.mark.parametrize("text", ["astronomy", "night sky telescopes"])
def test_a_small_boost_still_orders_courses_that_are_alike(edx, text, mode, weight):
    for favourite in (RUNS[2], RUNS[5]):
        assert edx.search(boosted(text, [favourite], mode, weight)).ids[0] == favourite


def test_a_site_with_huge_scores_keeps_our_order(edx):
    everything = [course.id for course in COURSES]
    huge = edx.search(boosted("astronomy", everything, "multiply", 1e15), ALL)
    assert huge.ids == edx.search(boosted("astronomy", everything, "multiply", 1), ALL).ids
    assert float(huge.json["hits"]["max_score"]) < 3e38


def test_an_exact_title_is_first_however_the_site_boosts_the_others(edx):
    others = [course.id for course in COURSES if course.id != "ml"]
    assert edx.search(boosted("machine LEARNING", others, "multiply", 1000)).ids[0] == "ml"


def test_a_site_that_replaces_the_score_keeps_its_order(edx):
    assert edx.search(boosted("astronomy", ["planets"], "replace", 2)).ids[0] == "planets"


@pytest.mark.parametrize("title", ["Biology", "Marine Machine Learning", "Learning About Deep Stars"])
@pytest.mark.parametrize("key", ["new", "bees"])
def test_a_new_or_renamed_course_is_first_for_its_title(edx, key, title):
    with written(edx, **{key: COURSES[0]._replace(id=key, title=title, about="Just announced.")}):
        reply = edx.search(edx_search(title))
    assert reply.rewritten and reply.ids[0] == key


def test_words_that_only_the_site_has_come_before_our_loose_matches(edx):
    with written(edx, new=COURSES[0]._replace(id="new", title="Field Trip", about="We watch coral and sea animals.")):
        reply = edx.search(edx_search("coral and sea animals"))
    assert reply.rewritten and reply.ids[0] == "new" and "marine" in reply.ids


def test_a_pin_comes_before_an_exact_title(one_edx):
    (rules := one_edx.home / "rules.toml").write_text('[pins]\n"machine learning" = ["bees", "zero"]')
    try:
        assert one_edx.search(boosted("machine learning", ["ml", "zero"], "multiply", 80)).ids[:3] == [
            "bees",
            "zero",
            "ml",
        ]
    finally:
        rules.unlink()


def test_the_sites_filters_see_the_matches_past_the_cap(one_edx):
    everything = one_edx.search(edx_search("astronmy"), ALL).ids
    with proxying(one_edx.home, one_edx.cluster, max_matches=2) as (proxy, _):
        last = call(proxy, f"/{one_edx.index}/_search", edx_search("astronmy", {"term": {"id": everything[-1]}}))
    assert len(everything) > 2 and last.ids == everything[-1:]


def test_a_course_that_the_learner_rules_out_is_not_taken_for_one_that_we_lack(site_of, one_edx):
    site = site_of(one_edx.cluster, "richie")
    found = site.search(richie_search("machine learning -bayesian"), ALL).ids
    assert found[0] == "ml" and found[-1] == "pgm"
