"""Reading a site's index, and the clauses that are made for it."""

import tomllib

import pytest

from es_plugin.site import index
from es_plugin.site.drafting import draft_profile
from es_plugin.site.index import SiteIndex
from es_plugin.site.profile import load_profile
from es_plugin.site.scoring import Matched, all_of
from indexer.sources.names import field_of
from search_core.errors import EngineError
from search_core.settings import Site
from tests.site_proxy.harness import call


def test_a_page_that_a_gateway_lost_fails_the_reading(relay, monkeypatch):
    monkeypatch.setattr(index, "_PAGE", 2)

    def lose_a_page(request):
        if (request.command, request.path) == ("POST", "/_search/scroll"):
            relay.intercept = lambda request: None
            call(relay.site.cluster, request.path, request.body)
            return 504, {}
        return None

    site = SiteIndex(f"{relay.url}/{relay.site.index}", Site(), None)
    assert len(list(site.documents())) > 4
    relay.intercept = lose_a_page
    with pytest.raises(EngineError, match="only a part"):
        list(site.documents())


@pytest.mark.parametrize(
    "kept_as", [{"type": "keyword"}, {"type": "date"}, {"type": "date", "format": "yyyy-MM-dd'T'HH:mm:ss'+00:00'"}]
)
def test_only_open_edx_courses_that_are_open_for_enrolment_are_copied(cluster, kept_as):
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
    copied = dict(SiteIndex(f"{cluster}/dated", Site(), load_profile("openedx")).documents())
    call(cluster, "/dated", method="DELETE")
    assert copied.keys() == {"enrolling", "running", "closing"}


def test_a_cluster_takes_the_largest_match_set(edx):
    last = edx.direct({}).ids[0]
    matched = Matched([*map("absent-{}".format, range(59_999)), last], [], None)
    assert edx.direct({"query": all_of(matched)}).ids == [last]


@pytest.mark.parametrize(("sent", "typed"), [("*machine* *learning*", "machine learning"), (r"c\+\+", "c++")])
def test_a_draft_sees_through_escapes_and_names_only_stored_fields(sent, typed):
    search = {"query": {"query_string": {"query": sent, "fields": ["title.english^3", "blurb.english"]}}}
    mapping = {name: {"type": "text"} for name in ("title", "blurb")}
    draft = tomllib.loads(draft_profile("courses", mapping, [search], typed, field_of))
    assert draft["fields"] == {"title": ["title"], "description": ["blurb"]}
