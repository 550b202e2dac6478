"""Reading a site's index, and the clauses that are made for it."""

import tomllib

import pytest

from es_plugin.site import cluster_index
from es_plugin.site.drafting import draft_profile
from es_plugin.site.index import open_site_index
from es_plugin.site.profile import load_profile
from es_plugin.site.scoring import among
from indexer.sources.names import recognise
from search_core.errors import EngineError
from search_core.settings import Site
from tests.site_proxy.harness import call


def test_a_page_that_a_gateway_lost_fails_the_reading(relay, monkeypatch):
    monkeypatch.setattr(cluster_index, "_PAGE", 2)

    def lose_a_page(request):
        if (request.command, request.path) == ("POST", "/_search/scroll"):
            relay.intercept = lambda request: None
            call(relay.site.cluster, request.path, request.body)
            return 504, {}
        return None

    site = open_site_index(f"{relay.url}/{relay.site.index}", Site(), None)
    assert len(list(site.documents())) > 4
    relay.intercept = lose_a_page
    with pytest.raises(EngineError, match="only a part"):
        list(site.documents())


@pytest.mark.parametrize(
    "kept_as", [{"type": "keyword"}, {"type": "date"}, {"type": "date", "format": "yyyy-MM-dd'T'HH:mm:ss'+00:00'"}]
)
def test_only_open_edx_courses_that_are_open_for_enrolment_are_public(cluster, kept_as):
    past, future = "2020-01-01T00:00:00+00:00", "2200-01-01T00:00:00+00:00"
    courses = {
        "enrolling": {"enrollment_start": past, "start": future},
        "running": {"start": past},
        "closing": {"enrollment_start": past, "enrollment_end": future},
        "closed": {"enrollment_start": past, "enrollment_end": past},
        "unannounced": {"enrollment_start": future, "start": future},
        "draft": {"start": future},
    }
    properties = dict.fromkeys(("start", "enrollment_start", "enrollment_end"), kept_as)
    assert call(cluster, "/dated", {"mappings": {"properties": properties}}, method="PUT").json["acknowledged"]
    lines = [line for name, dates in courses.items() for line in ({"index": {"_id": name}}, dates)]
    assert not call(cluster, "/dated/_bulk?refresh=true", lines).json["errors"]
    copied = list(open_site_index(f"{cluster}/dated", Site(), load_profile("openedx")).documents())
    call(cluster, "/dated", method="DELETE")
    assert {one.id for one in copied} == courses.keys()
    assert {one.id for one in copied if one.is_public} == {"enrolling", "running", "closing"}


def test_a_cluster_takes_the_largest_match_set(edx):
    last = edx.direct({}).ids[0]
    ids = [*map("absent-{}".format, range(59_999)), last]
    assert edx.direct({"query": among(ids)}).ids == [last]


@pytest.mark.parametrize(("sent", "typed"), [("*machine* learning*", "machine learning"), (r"c\+\+", "c++")])
def test_a_draft_sees_through_escapes_and_names_only_stored_fields(sent, typed):
    search = {"query": {"query_string": {"query": sent, "fields": ["title.english^3", "blurb.english"]}}}
    draft = tomllib.loads(draft_profile("courses", ["title", "blurb"], [search], typed, recognise))
    assert draft["fields"] == {"title": ["title"], "description": ["blurb"]}


def test_a_draft_takes_nobodys_name_for_the_title():
    paths = ["instructor.name", "instructor.url", "school.name", "course.heading.name", "course.summary"]
    search = {"query": {"multi_match": {"query": "bees", "fields": paths}}}
    assert tomllib.loads(draft_profile("courses", paths, [search], "", recognise))["fields"] == {
        "instructors": ["instructor.name"],
        "org": ["school.name"],
        "title": ["course.heading.name"],
        "description": ["course.summary"],
    }
