"""An index with plain ids, more courses than one query gives, and settings that are not the usual ones."""

import asyncio
import json

import pytest

from es_plugin.site.copying import copy_courses, present_state
from es_plugin.site.index import open_site_index
from es_plugin.site.matches import Matches
from search_core.settings import Site
from site_proxy.meilisearch.protocol import MeilisearchProtocol
from site_proxy.messages import Message
from site_proxy.protocol import Unrecognised
from site_proxy.upstream import Upstream
from tests.site_proxy.test_meilisearch import Index

COUNT = 1300
#: The later a tag is in the alphabet, the more courses have it.
DOCUMENTS = [{"key": key, "title": "Pottery", "tag": f"t{int((key * 20) ** 0.5):03}"} for key in range(COUNT)]
USUAL = {
    "filterableAttributes": ["key", "tag"],
    "searchableAttributes": ["*"],
    "displayedAttributes": ["*"],
    "distinctAttribute": None,
    "pagination": {"maxTotalHits": 1000},
    "faceting": {"maxValuesPerFacet": 100, "sortFacetValuesBy": {"*": "alpha"}},
}


@pytest.fixture(scope="module")
def _filled(meilisearch):
    index = Index(meilisearch, "plain")
    index.change("/documents?primaryKey=key", DOCUMENTS)
    return index


@pytest.fixture
def index(_filled, monkeypatch, _no_ambient_login):
    monkeypatch.setenv("MOOCSEARCH_SITE_API_KEY", _filled.engine.key)
    return _filled


def copy_with(index, **settings):
    index.change("/settings", USUAL | settings, "PATCH")
    return copy_courses(open_site_index(index.url, Site(), None), None, lambda *_: None)


def read(index, copy, **body):
    headers = {"authorization": f"Bearer {index.engine.key}", "content-type": "application/json"}
    message = Message("POST", "/indexes/plain/search", headers, json.dumps({"q": "pottery"} | body).encode())
    return MeilisearchProtocol().read(message, copy, ())


def merged(index, copy, keys, **body):
    matches = Matches("pottery", ranked=list(map(str, keys)), scores=[-place for place in range(len(keys))], complete=1)

    async def ask():
        async with Upstream([index.engine.url], "", 60) as upstream:
            request = read(index, copy, **body)
            return await request.improved({request.search.q: matches}, upstream)

    return json.loads(asyncio.run(ask()).reply.content)


def direct(index, **body):
    return index.call(index.engine.url, "/indexes/plain/search", {"q": "pottery"} | body).json


@pytest.mark.parametrize("max_hits", [50, 1000])
def test_more_courses_than_one_query_gives_keep_our_order(index, max_hits):
    copy, keys = copy_with(index, pagination={"maxTotalHits": max_hits}), range(COUNT - 1, -1, -1)
    reply = merged(index, copy, keys, q="zzzz", limit=COUNT)
    assert ([hit["key"] for hit in reply["hits"]], reply["estimatedTotalHits"]) == (list(keys), COUNT)


@pytest.mark.parametrize("filterable", [["key"], []])
def test_the_site_keeps_the_hits_past_a_thousand_that_it_allows(index, filterable):
    copy = copy_with(index, pagination={"maxTotalHits": 5000}, filterableAttributes=filterable)
    reply = merged(index, copy, [7], offset=COUNT - 5)
    assert (reply["hits"], reply["estimatedTotalHits"]) == (DOCUMENTS[-5:], COUNT)


@pytest.mark.parametrize(("most", "order"), [(100, "alpha"), (500, "alpha"), (500, "count")])
def test_a_facet_has_as_many_values_as_the_index_gives_and_in_its_order(index, most, order):
    copy = copy_with(index, faceting={"maxValuesPerFacet": most, "sortFacetValuesBy": {"*": order}})
    ours, theirs = merged(index, copy, range(0, COUNT, 3), facets=["tag"]), direct(index, facets=["tag"])
    ours, theirs = ours["facetDistribution"]["tag"], theirs["facetDistribution"]["tag"]
    assert len(theirs) >= 100 and ours.keys() == theirs.keys()
    # The engine itself stops counting when it meets the last value that it has room for.
    assert list(ours.values())[:-1] == list(theirs.values())[:-1]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"distinctAttribute": "tag"}, "one hit for each `tag`"),
        ({"displayedAttributes": ["title"]}, "does not display `key`"),
        ({"searchableAttributes": ["title"], "filterableAttributes": []}, "Add `key` to its filterable"),
    ],
)
def test_an_index_that_cannot_be_merged_passes_through_and_following_sees_that(index, settings, reason):
    earlier = copy_with(index)
    request = read(index, copy_with(index, **settings))
    assert isinstance(request, Unrecognised) and reason in request.reason
    assert present_state(open_site_index(index.url, Site(), None), None, earlier).digest != earlier.digest
