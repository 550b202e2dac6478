"""Each built-in profile, on requests of its platform's shape."""

import pytest

import moocsearch
from es_plugin.site.profile import profile_names
from tests.site_proxy.harness import call, fill, proxying
from tests.site_proxy.platforms import (
    ORGS,
    PLATFORMS,
    UNLISTED,
    discovery_boosted,
    mit_search,
    moodle_search,
    richie_search,
)


def shape(value):
    return {key: shape(one) for key, one in value.items()} if isinstance(value, dict) else type(value)


def assert_untouched(site, body):
    reply = site.search(body)
    assert (reply.status, reply.label) == (200, "")
    assert reply.timeless == site.direct(body).timeless
    return reply


@pytest.mark.parametrize("profile", profile_names())
def test_a_misspelt_search_finds_its_course_and_no_unlisted_one(site_of, cluster, profile):
    site, body = site_of(cluster, profile), PLATFORMS[profile].search("machne lerning")
    reply = site.search(body)
    assert site.direct(body).ids == []
    assert reply.ids[0] == "ml"
    assert UNLISTED.isdisjoint(reply.ids)
    assert reply.rewritten and "spelling" in reply.label
    assert call(site.proxy, f"/{site.index}/_count", {"query": body["query"]}).json["count"] == reply.total


@pytest.mark.parametrize("parameters", ["", "?typed_keys=true", "?filter_path=aggregations.*.*.doc_count"])
def test_richies_facets_keep_their_shape_and_count_what_a_click_gives(site_of, cluster, parameters):
    site, body = site_of(cluster, "richie"), richie_search("biolgy")
    for request in (body, {"aggs": body["aggs"]}):
        facets = site.search(request, parameters).json["aggregations"]
        assert shape(facets) == shape(site.direct(request, parameters).json["aggregations"])
        (buckets,) = facets.values()
        counts = {name.partition("@")[2]: one["doc_count"] for name, one in buckets.items() if "@" in name}
        clicked = {org: site.search(richie_search("biolgy", {"term": {"organizations": org}})).total for org in ORGS}
        assert counts == {**clicked, "EastX": 0, "NoneX": 0}
        assert sum(counts.values()) >= 2


def test_mit_learns_search_of_content_files_is_untouched(site_of, cluster):
    assert assert_untouched(site_of(cluster, "mit-learn"), mit_search("machine learning", "content.english")).ids


def test_an_id_of_ours_matches_nothing_in_another_index(site_of, cluster):
    site = site_of(cluster, "mit-learn")
    properties = PLATFORMS["mit-learn"].properties
    call(cluster, "/podcasts", {"mappings": {"properties": properties}}, "PUT")
    call(cluster, "/podcasts/_doc/ml?refresh=true", {"title": "Gardening", "resource_type": "course"}, "PUT")
    hits = call(site.proxy, f"/{site.index},podcasts/_search", mit_search("machne lerning")).json["hits"]["hits"]
    assert {hit["_index"] for hit in hits} == {f"{site.index}-1"}


@pytest.mark.parametrize("clause", [{"areaid": "mod_forum-post"}, {"title": "biology"}])
def test_moodles_look_up_of_what_to_delete_is_never_widened(site_of, cluster, clause):
    assert assert_untouched(site_of(cluster, "moodle"), {"query": {"bool": {"must": {"match": clause}}}}).total == 3


@pytest.mark.parametrize("sent", ["*machne* *lerning*", "machne* lerning*", "*machne *lerning"])
def test_moodles_wildcards_are_read_as_words_and_the_corrected_ones_are_highlighted(site_of, cluster, sent):
    reply = site_of(cluster, "moodle").search(moodle_search(sent, "simple_query_string"))
    assert reply.json["hits"]["hits"][0]["highlight"]["title"] == ["@@S@@Machine@@E@@ @@S@@Learning@@E@@"]


@pytest.mark.parametrize("query", ["org:NorthX AND title:biology", "biology"])
@pytest.mark.parametrize("fields", [{}, {"fields": ["title", "text"]}])
def test_the_query_that_defines_a_catalogue_is_never_widened(site_of, cluster, query, fields):
    body = discovery_boosted({"query_string": {"query": query, "analyze_wildcard": True, **fields}})
    assert assert_untouched(site_of(cluster, "course-discovery"), body).ids


def test_a_richie_course_is_first_for_its_title_in_each_language(cluster, tmp_path):
    titles = {"en": "Bread at Home", "fr": "Le pain maison", "es": "Pan casero"}
    documents = {
        "bread": {"title": titles, "course_runs": [{"languages": ["fr"]}, {"languages": ["en", "fr"]}]},
        **{
            code: {"title": {code: f"{title} 2"}, "description": {code: f"{title}. {title}."}}
            for code, title in titles.items()
        },
    }
    lines = [line for key, one in documents.items() for line in ({"index": {"_id": key}}, one | {"is_listed": True})]
    fill(cluster, "translated", "richie")
    assert not call(cluster, "/translated/_bulk?refresh=true", lines).json["errors"]
    moocsearch.index(f"{cluster}/translated", home=tmp_path, site="richie")
    search = moocsearch.Search(tmp_path)
    with proxying(tmp_path, cluster, profile="richie") as (proxy, _):
        for title in titles.values():
            reply = call(proxy, "/translated/_search", richie_search(title))
            assert reply.rewritten
            assert reply.ids[0] == search.search(title).hits[0].id == "bread"
            assert title in [one.text for one in search.suggest(title[:-2]) if one.id == "bread"]
    assert search.search("pan casero").hits[0].language == "French, English"
