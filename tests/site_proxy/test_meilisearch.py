"""The proxy in front of a real Meilisearch, with documents and searches in the shapes of edx-search."""

import base64
import hashlib
import hmac
import json
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

import moocsearch
from es_plugin.site.copying import copy_courses, present_state
from es_plugin.site.index import open_site_index
from es_plugin.site.profile import load_profile
from moocsearch.commands.replaying import replay
from search_core.errors import EngineError, SourceError
from search_core.settings import Site
from site_proxy.meilisearch import gathering
from tests.site_proxy.harness import call, proxying
from tests.site_proxy.platforms import COURSES, ORGS, edx_document

RULE = 'NOT catalog_visibility = "none"'


def document(course):
    fields = edx_document(course) | {
        "enrollment_start": 1.5e9,
        "enrollment_end": 9e9,
        "start": len(course.id + course.org),
    }
    start = {"start": int(course.id[3:])} if course.id.startswith("run") else {}
    return fields | start | {"_pk": hashlib.sha1(course.id.encode()).hexdigest(), "course": course.id}


@dataclass
class Index:
    engine: object
    name: str
    home: object = None
    proxy: str = ""
    logged: list = None

    @property
    def url(self):
        return f"{self.engine.url}/indexes/{self.name}"

    def call(self, url, target, body=None, method="POST", key=None):
        content = None if body is None else json.dumps(body).encode()
        return call(url, target, content, method, {"Authorization": f"Bearer {key or self.engine.key}"})

    def change(self, path, body=None, method="POST"):
        task = self.call(self.engine.url, f"/indexes/{self.name}{path}", body, method).json["taskUid"]
        while (status := self.call(self.engine.url, f"/tasks/{task}", method="GET").json["status"]) != "succeeded":
            assert status != "failed"
            time.sleep(0.02)

    def search(self, text, *filters, url=None, key=None, **more):
        body = {"q": text, "showRankingScore": True, "facets": ["org"], "filter": [RULE, *filters], "limit": 100} | more
        return self.call(url or self.proxy, f"/indexes/{self.name}/search", body, key=key)

    def direct(self, text, **more):
        return self.search(text, url=self.engine.url, **more)

    @contextmanager
    def having(self, course):
        self.change("/documents", [document(course)])
        try:
            yield
        finally:
            self.change(f"/documents/{document(course)['_pk']}", method="DELETE")


def unpadded(content):
    return base64.urlsafe_b64encode(content).rstrip(b"=")


def ids(reply):
    return [hit["id"] for hit in reply.json["hits"]]


@pytest.fixture(scope="module", params=[["course"], ["_pk"], []], ids=["by-id", "by-key", "by-lookup"])
def site(request, meilisearch, new_folder):
    """Older versions of edx-search cannot filter by any id."""
    index = Index(meilisearch, f"tutor_{''.join(request.param)}_course_info", new_folder(), logged=[])
    settings = {"filterableAttributes": ["org", "catalog_visibility", *request.param], "sortableAttributes": ["start"]}
    index.change("/documents?primaryKey=_pk", [document(course) for course in COURSES])
    index.change("/settings", settings, "PATCH")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOOCSEARCH_SITE_API_KEY", meilisearch.key)
        moocsearch.index(index.url, home=index.home, site="openedx")
    with proxying(index.home, meilisearch.url, record=index.logged.append) as (index.proxy, _):
        yield index


@pytest.fixture
def logged_in(site, monkeypatch, _no_ambient_login):
    monkeypatch.setenv("MOOCSEARCH_SITE_API_KEY", site.engine.key)


def test_meaning_finds_what_the_engine_misses_and_each_hit_is_the_engines_own(site):
    reply = site.search("coral and sea animals")
    assert ids(site.direct("coral and sea animals")) == []
    assert reply.rewritten and reply.json.keys() == site.direct("coral and sea animals").json.keys()
    first = reply.json["hits"][0]
    assert first.pop("_rankingScore") == 1 and first == document(next(one for one in COURSES if one.id == "marine"))
    search = site.logged[-1]
    assert (search.user_query, list(search.query_response_hit_ids)) == ("coral and sea animals", ids(reply))


@pytest.mark.parametrize("first_batch", [2, 60])
@pytest.mark.parametrize("text", ["astronmy stars", "machine learning", "audit", "basics of biology"])
def test_nothing_is_lost_and_totals_facets_and_pages_agree(site, text, first_batch, monkeypatch):
    monkeypatch.setattr(gathering, "_FIRST_BATCH", first_batch)
    whole = site.search(text)
    assert set(ids(whole)) >= set(ids(site.direct(text))) and {"pilot", "secret"}.isdisjoint(ids(whole))
    assert whole.json["estimatedTotalHits"] == len(set(ids(whole))) == len(ids(whole))
    counts = whole.json["facetDistribution"]["org"]
    assert counts == Counter(hit["org"] for hit in whole.json["hits"])
    assert site.search(text, limit=0).json["facetDistribution"]["org"] == counts
    for org in ORGS:
        assert site.search(text, f"org = {org}").json["estimatedTotalHits"] == counts.get(org, 0)
    pages = [site.search(text, offset=start, limit=4).json["hits"] for start in range(0, len(ids(whole)) + 4, 4)]
    assert [hit for page in pages for hit in page] == whole.json["hits"]
    assert all("content" in hit for hit in whole.json["hits"])


@pytest.mark.parametrize("text", ["astronomy", "night sky telescopes"])
def test_a_sort_breaks_ties_as_it_does_in_the_engine(site, text):
    assert ids(site.search(text, sort=["start:desc"]))[:8] == [f"run{run}" for run in range(7, -1, -1)]


@pytest.mark.parametrize("title", ["Biology", "Learning About Deep Stars"])
def test_a_course_that_our_copy_lacks_is_first_for_its_title(site, title):
    with site.having(COURSES[0]._replace(id="new", title=title, about="Just announced.")):
        reply = site.search(title)
    assert reply.rewritten and ids(reply)[0] == "new" and ids(reply).count("new") == 1


@pytest.mark.parametrize("text", [None, "", " "])
def test_a_search_with_no_text_is_never_changed_since_studio_deletes_its_hits(site, text):
    (rules := site.home / "rules.toml").write_text('hidden = ["bees"]')
    try:
        reply = site.search(text)
    finally:
        rules.unlink()
    assert (reply.label, reply.json["hits"]) == ("", site.direct(text).json["hits"])


@pytest.mark.parametrize("text", ["beekeeping", "audit"])
def test_a_hidden_course_is_neither_found_nor_counted(site, text):
    before = site.search(text)
    (rules := site.home / "rules.toml").write_text('hidden = ["bees"]')
    try:
        after = site.search(text)
    finally:
        rules.unlink()
    assert "bees" in ids(before) and "bees" not in ids(after)
    assert sum(after.json["facetDistribution"]["org"].values()) == after.json["estimatedTotalHits"] == len(ids(after))


def test_pins_boosts_and_hiding_for_one_query_hold(site):
    *_, last = ids(site.search("machine learning"))
    (rules := site.home / "rules.toml").write_text(
        '[[rule]]\naction = "pin"\ncourses = ["bees"]\nquery_has = "learning"\n'
        f'[[rule]]\naction = "boost"\ncourses = ["{last}"]\nby = 15\n'
        '[[rule]]\naction = "hide"\ncourses = ["bees"]\nquery = "beekeeping"\n'
    )
    try:
        ruled, hiding = (
            ids(site.search("machine learning")),
            ids(site.search("beekeeping")) + ids(site.search("beekeping")),
        )
    finally:
        rules.unlink()
    assert ruled[0] == "bees" and last in ruled[1:3] and "bees" not in hiding


def test_a_course_that_the_learner_rules_out_is_not_taken_for_one_that_we_lack(site):
    found = ids(site.search("machine learning -bayesian"))
    assert found[0] == "ml" and found[-1] == "pgm"


def test_a_tenant_token_limits_our_courses_too(site):
    key = site.call(site.engine.url, "/keys", {"actions": ["search"], "indexes": [site.name], "expiresAt": None}).json
    claims = {"apiKeyUid": key["uid"], "searchRules": {site.name: {"filter": "org = SouthX"}}}
    signed = b".".join(unpadded(json.dumps(part).encode()) for part in ({"alg": "HS256", "typ": "JWT"}, claims))
    token = signed + b"." + unpadded(hmac.digest(key["key"].encode(), signed, "sha256"))
    reply = site.search("night sky telescopes", key=token.decode())
    assert reply.rewritten and ids(reply) == ids(site.search("night sky telescopes", "org = SouthX"))
    assert reply.json["facetDistribution"]["org"] == {"SouthX": len(ids(reply))}


def test_what_a_merge_cannot_keep_passes_through(site):
    reply = site.search("biology", attributesToHighlight=["*"])
    assert (reply.label, reply.json["hits"]) == ("", site.direct("biology", attributesToHighlight=["*"]).json["hits"])


@pytest.mark.parametrize("mistake", [{"key": "wrong"}, {"filter": "absent = 1"}])
def test_an_error_is_the_engines_own(site, mistake):
    reply, direct = site.search("biology", **mistake), site.direct("biology", **mistake)
    assert reply.status >= 400 and (reply.status, reply.json["code"]) == (direct.status, direct.json["code"])
    assert "queries[" not in reply.json["message"]


def test_a_search_takes_one_request_and_a_key_in_a_path_is_never_logged(site, stand_in, caplog):
    seen = []

    def relay(request):
        seen.append(request.path)
        reply = site.call(site.engine.url, request.path, json.loads(request.body))
        return reply.status, reply.content

    with stand_in(relay) as url, proxying(site.home, url) as (proxy, _):
        assert site.search("biolgy", url=proxy, limit=20).rewritten
    assert seen == ["/multi-search"]
    with proxying(site.home, url) as (proxy, _):
        failure = call(proxy, "/keys/sesame", method="GET")
    assert (failure.status, failure.json["code"]) == (502, "upstream_unavailable")
    assert url in caplog.text and "sesame" not in caplog.text


def test_an_engine_that_fails_after_the_deadline_is_asked_once(site, stand_in):
    seen = []

    def slowly(request):
        seen.append(request.path)
        time.sleep(0.3)
        return 503, {}

    with stand_in(slowly) as url, proxying(site.home, url, deadline=0.2) as (proxy, _):
        while "/multi-search" not in seen:  # until the text is ranked in time
            seen.clear()
            assert site.search("biology", url=proxy).status == 503
    assert seen == ["/multi-search"]


def test_following_sees_a_write_and_not_the_settings_that_each_search_puts(site, logged_in):
    index = open_site_index(site.url, Site(), profile := load_profile("openedx"))
    copy = copy_courses(index, profile, lambda *_: None)
    assert copy.private_ids == ("basket", "pilot", "secret")
    site.change("/settings/sortable-attributes", ["start"], "PUT")
    assert present_state(index, profile, copy).digest == copy.digest
    with site.having(COURSES[0]._replace(id="new")):
        assert present_state(index, profile, copy).digest != copy.digest


def test_replay_compares_both_ways(site, logged_in, tmp_path, capsys):
    requests = [
        {"path": f"/indexes/{site.name}/search", "body": {"q": text}} for text in ("coral and sea animals", None)
    ]
    (tmp_path / "requests.json").write_text(json.dumps(requests))
    replay([tmp_path / "requests.json"], as_json=True, home=site.home)
    summary = json.loads(capsys.readouterr().out)
    assert (summary["rescued"], summary["unchanged"]) == (1, {"It has no text.": 1})


def test_a_missing_key_or_index_is_named(meilisearch, tmp_path, monkeypatch):
    with pytest.raises(EngineError, match="MOOCSEARCH_SITE_API_KEY"):
        moocsearch.index(f"{meilisearch.url}/indexes/absent", home=tmp_path, site="openedx")
    monkeypatch.setenv("MOOCSEARCH_SITE_API_KEY", meilisearch.key)
    with pytest.raises(SourceError, match="has no index absent"):
        moocsearch.index(f"{meilisearch.url}/indexes/absent", home=tmp_path, site="openedx")
