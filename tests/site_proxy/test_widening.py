"""The request that is sent in place of the site's, with no cluster."""

import json
import random
from dataclasses import replace

import pytest

from es_plugin.site.clauses import NotPlainSearchError
from es_plugin.site.documents import satisfies
from es_plugin.site.matches import Matches
from es_plugin.site.profile import load_profile
from es_plugin.site.widening import Widening, recognise, widen
from search_core.errors import SettingsError
from site_proxy.titles import Titles
from tests.site_proxy.platforms import edx_search, edx_text, richie_search

MATCHES = Matches("bees", ranked=["best", "next"], scores=[5.0, 4.0], complete=1)
HOW = Widening([], ["title"], 1.0, needs_scores=True, may_share=True)


def widened(body, matches=MATCHES, how=HOW, profile="openedx"):
    return widen(recognise(body, load_profile(profile)), matches, how)


def weights(body):
    functions = body["query"]["function_score"]["functions"]
    return {key: one["weight"] for one in functions for key in one["filter"].get("ids", {}).get("values", ())}


def test_the_sites_clause_and_its_access_rules_stay():
    original = edx_search("bees")
    inner = widened(original).body["query"]["function_score"]["query"]["bool"]
    assert inner["must_not"] == original["query"]["bool"]["must_not"]
    assert json.dumps(edx_text("bees")) in json.dumps(inner["must"])
    assert '["best", "next"]' in json.dumps(inner["must"])
    assert original == edx_search("bees")


def test_a_search_that_needs_no_scores_gets_no_weights():
    body = json.dumps(widened(edx_search("bees"), how=replace(HOW, needs_scores=False)).body)
    assert "best" in body and "function_score" not in body


def test_facets_that_repeat_the_text_share_one_copy_of_it():
    result = widened(richie_search("bees"), profile="richie")
    assert result.shared == ("all_courses",)
    assert json.dumps(result.body["aggs"]).count('"best"') == 1


def test_a_copy_of_the_text_that_excludes_stops_the_widening():
    assert widened({"query": {"bool": {"must": edx_text("bees"), "must_not": edx_text("bees")}}}) is None


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"query": {"match_all": {}}}, "no text"),
        (edx_search("bees", search_after=[1]), "search_after"),
        (edx_search("title:bees"), "query syntax"),
        (edx_search("bees", edx_text("wasps")), "different texts"),
    ],
)
def test_what_is_no_plain_search_is_refused_with_the_reason(body, reason):
    with pytest.raises(NotPlainSearchError, match=reason):
        widened(body)


@pytest.mark.parametrize("seed", range(10))
def test_weights_keep_our_order_and_fit_a_float_with_room_for_the_sites_score(seed):
    chance = random.Random(seed)
    scores = sorted(
        (chance.choice([0, 0, 30 * chance.random()]) for _ in range(chance.randrange(30, 3000))), reverse=True
    )
    matches = Matches("bees", ["pin", "pin2"], ["titled"], [str(at) for at in range(len(scores))], scores=scores)
    weight = weights(widened(edx_search("bees"), matches).body)
    ordered = [weight[key] for key in matches.ids]
    assert ordered == sorted(ordered, reverse=True) and len(set(ordered[:27])) == 27
    assert ordered[-1] > 1e-12 and ordered[0] * 1e20 < 3.4e38
    assert min(weights(widened(edx_search("bees", min_score=1), matches).body).values()) > 1


def test_titles_are_found_by_whole_words_whatever_their_case_or_punctuation():
    titles = Titles(zip(["Art", "Smart Cities", "The Art of War", "ART!", "Art, Art and Art", "", "Économie"]))
    assert titles.find("art") == ([0, 3], [0, 2, 3, 4])
    assert titles.find("economie") == ([6], [6])
    assert titles.find("war art") == titles.find("?") == ([], [])


@pytest.mark.parametrize(
    ("document", "is_public"),
    [
        ({"start": 0.0}, True),
        ({"start": 9e9, "enrollment_start": 1.0}, True),
        ({"start": 9e9}, False),
        ({"start": 0.0, "enrollment_end": "2020-01-01T00:00:00"}, False),
        ({"start": 0.0, "invitation_only": True}, False),
        ({"start": 0.0, "catalog_visibility": "about"}, False),
    ],
)
def test_a_profiles_rule_is_applied_to_a_document_without_an_engine(document, is_public):
    assert satisfies(document, load_profile("openedx").courses) == is_public


def test_a_rule_that_cannot_be_applied_is_an_error():
    with pytest.raises(SettingsError, match="`match` query cannot be applied on Meilisearch"):
        satisfies({}, {"bool": {"must_not": {"match": {"state": "draft"}}}})
