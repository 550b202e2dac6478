"""What holds for any bool query around a learner's text."""

import random

import pytest

from tests.site_proxy.platforms import COURSES, ORGS, edx_text

TEXTS = ("machne lerning", "biology", "astronmy stars", "neural networks", "basics", "deep lerning")
ALL = "?size=100"


def condition(chance, depth=2):
    if depth and chance.random() < 0.4:
        return {"bool": {chance.choice(["must", "should", "must_not"]): [condition(chance, depth - 1) for _ in "ab"]}}
    return chance.choice(
        [
            {"terms": {"org": chance.sample(ORGS, 2)}},
            {"term": {"catalog_visibility": "both"}},
            {"ids": {"values": [course.id for course in chance.sample(COURSES, 28)]}},
        ]
    )


def around(chance, clause, depth=3):
    """The same seed builds the same query around another clause."""
    if not depth:
        return clause
    inner, other = around(chance, clause, depth - 1), condition(chance)
    return chance.choice(
        [
            {"bool": {"must": inner, "filter": other}},
            {"bool": {"must": [other, inner]}},
            {"bool": {"filter": [inner], "should": [other]}},
            {"bool": {"must": [inner], "must_not": {"bool": {"must_not": other}}}},
            {"bool": {"should": [inner, other], "minimum_should_match": 2}},
            {"bool": {"should": [inner, {"term": {"id": "bees"}}]}},
            {"function_score": {"query": inner, "functions": [{"filter": other, "weight": 2}]}},
            {"dis_max": {"queries": [inner, {"term": {"id": "zero"}}]}},
            {"constant_score": {"filter": inner}},
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_only_the_text_clause_is_widened(edx, seed):
    text = edx_text(TEXTS[seed % len(TEXTS)])
    query = around(random.Random(seed), text)
    by_org = {"filters": {"filters": {org: {"bool": {"must": [query, {"term": {"org": org}}]}} for org in ORGS}}}
    facets = {"org": {"terms": {"field": "org"}}, "all": {"global": {}, "aggs": {"org": by_org}}}
    reply = edx.search({"query": query, "aggs": facets}, ALL)
    assert reply.rewritten

    matches = {"ids": {"values": edx.search({"query": text}, ALL).ids}}
    assert set(reply.ids) == set(edx.direct({"query": around(random.Random(seed), matches)}, ALL).ids)
    assert set(reply.ids) >= set(edx.direct({"query": query}, ALL).ids)

    facets = reply.json["aggregations"]
    counts = {bucket["key"]: bucket["doc_count"] for bucket in facets["org"]["buckets"]}
    for org in ORGS:
        clicked = edx.search({"query": query, "post_filter": {"term": {"org": org}}}).total
        assert clicked == counts.get(org, 0) == facets["all"]["org"]["buckets"][org]["doc_count"]

    pages = [edx.search({"query": query, "from": start, "size": 3}).ids for start in range(0, reply.total, 3)]
    assert [key for page in pages for key in page] == reply.ids


@pytest.mark.parametrize("least", [0.5, 5, 500])
def test_min_score_cuts_none_of_our_matches_and_none_that_it_kept(edx, least):
    body = {"query": edx_text("machne learning")}
    kept = set(edx.search(body | {"min_score": least}, ALL).ids)
    assert kept >= {"ml", "pgm", *edx.direct(body | {"min_score": least}, ALL).ids}


def test_text_that_excludes_is_never_widened(edx):
    body = {"query": {"bool": {"must_not": edx_text("biolgy")}}}
    assert edx.search(body).total == len(COURSES)


def test_the_sites_sort_holds(edx):
    reply = edx.search({"query": edx_text("astronmy"), "sort": [{"id": "desc"}]}, ALL)
    assert len(reply.ids) >= 10
    assert reply.ids == sorted(reply.ids, reverse=True)
