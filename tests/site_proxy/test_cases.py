"""Kinds of fault that course sites have reported, through the proxy."""

import unicodedata

import pytest

import moocsearch
from tests.site_proxy.harness import call
from tests.site_proxy.platforms import COURSES, edx_document, edx_search


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        *((typed, "ml") for typed in ("cs229", "cs 229", "CS-229")),
        ("comp sci 310", "databases"),
        ("electromagnetisme", "fields"),
        (unicodedata.normalize("NFD", "électromagnétisme"), "fields"),
        ("problem-solving*", "solving"),
        ("problem solving", "solving"),
        ("C", "c"),
        ("C++", "cpp"),
        (r"C\+\+", "cpp"),
        ("C#", "csharp"),
        (".NET", "dotnet"),
        ("operating sys", "os"),
        ("algorithm", "algorithms"),
        ("機械学習", "kikai"),
        ("biology other than marine", "cells"),
        ("SouthX biology", "marine"),
        ("la cría de abejas y la miel", "bees"),
    ],
)
def test_the_right_course_is_first(edx, typed, first):
    reply = edx.search(edx_search(typed))
    assert reply.rewritten
    assert reply.ids[0] == first


@pytest.mark.parametrize("typed", ["women's health", 'deep "learning', "(AND", "???", "", "a" * 3000])
def test_odd_text_fares_no_worse_than_without_the_proxy(edx, typed):
    reply = edx.search(edx_search(typed))
    assert reply.status in (200, edx.direct(edx_search(typed)).status)
    assert "fault" not in reply.label


def test_a_phrase_finds_only_the_phrase(edx):
    reply = edx.search(edx_search('"deep learning"'))
    assert reply.rewritten and reply.ids == ["deep"]


def test_the_sites_own_filter_decides_who_finds_an_unlisted_course(edx):
    body = edx_search("quantm baskt weavng")
    assert "basket" not in edx.search(body).ids
    assert edx.search({"query": body["query"]["bool"]["must"]}).ids[0] == "basket"
    assert "basket" not in [hit.id for hit in moocsearch.Search(edx.home).search("quantum basket weaving").hits]


def test_a_facet_counts_only_listed_courses(edx):
    reply = edx.search(edx_search("biolgy"))
    assert sorted(reply.ids) == ["cells", "marine"]
    assert reply.json["aggregations"]["total_org_docs"]["value"] == 2


def test_courses_of_one_title_each_come_once(edx):
    pages = [edx.search(edx_search("urbn ecolgy"), f"?size=1&from={start}").ids for start in range(2)]
    assert sorted(pages) == [["urban1"], ["urban2"]]


def test_a_sites_own_grouping_keeps_other_courses_on_the_first_page(edx):
    reply = edx.search(edx_search("astronmy", collapse={"field": "number"}, size=3))
    assert {"stars", "planets"} < set(reply.ids)
    assert reply.total >= 10


def test_a_change_shows_at_once_whatever_is_cached(edx):
    bees = next(course for course in COURSES if course.id == "bees")
    search = edx_search("beekeping hives")

    def write(key, course=None):
        body, method = (edx_document(course), "PUT") if course else (None, "DELETE")
        assert call(edx.proxy, f"/{edx.index}/_doc/{key}?refresh=true", body, method).status < 300

    assert "bees" in edx.search(search).ids
    try:
        write("new", bees._replace(title="Beekeping"))
        assert {"bees", "new"} <= set(edx.search(search).ids)
        write("bees", bees._replace(listed=False))
        assert "bees" not in edx.search(search).ids
        write("bees")
        assert "bees" not in edx.search(search).ids
    finally:
        write("new")
        write("bees", bees)
