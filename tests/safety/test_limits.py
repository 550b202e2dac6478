import gzip
import json

import pytest
import urllib3
from werkzeug.exceptions import TooManyRequests

from course_ranking.request import MAX_FILTERS, MAX_SIZE, MAX_TEXT
from feedback_loop.events.intake import MAX_EVENTS
from moocsearch.web.app import MAX_BODY
from moocsearch.web.rate import EventRate
from search_core.settings import Events
from search_service.path_request import MAX_KNOWN
from tests.site_proxy.harness import proxying

EVENT = {"action_name": "click", "timestamp": "2027-01-05T10:00:00Z"}
POSTED = ("/api/events", "/api/game/rounds", "/api/game/answers")


def refusal(response):
    return response.status_code, response.json["error"]["code"]


@pytest.mark.parametrize(
    ("url", "unit", "limit"),
    [
        ("/api/search?q=", "a", MAX_TEXT),
        ("/api/suggest?q=", "a", MAX_TEXT),
        ("/api/path?target=cs-101&known=", "a", MAX_TEXT),
        ("/api/path?target=cs-101", "&completed=a", MAX_KNOWN),
        ("/api/search?q=", "&filter=org:a", MAX_FILTERS),
        ("/api/search?q=", "&facet=org", MAX_FILTERS),
    ],
)
def test_a_limit_is_reached_and_not_passed(app, url, unit, limit):
    assert app.test_client().get(url + unit * limit).status_code == 200
    assert refusal(app.test_client().get(url + unit * (limit + 1))) == (400, "bad_request")


def test_pages_reach_the_end_of_the_catalogue(app):
    pages = [app.test_client().get(f"/api/search?size={MAX_SIZE}&from={n * MAX_SIZE}").json for n in range(4)]
    assert len({hit["id"] for page in pages for hit in page["hits"]}) == pages[0]["total"]


@pytest.mark.parametrize("path", POSTED)
def test_large_and_deep_bodies_are_refused(app, path):
    large = app.test_client().post(path, data=b" " * (MAX_BODY + 1))
    assert refusal(large) == (413, "request_entity_too_large")
    assert f"{MAX_BODY:,}" in large.text
    deep = '{"other":' * 200_000 + "1" + "}" * 200_000
    nested = app.test_client().post(path, data=f"[{deep}]" if "events" in path else deep)
    assert refusal(nested) == (400, "bad_request")
    assert "nested" in nested.text


@pytest.mark.parametrize("path", [*POSTED, "/console/login"])
def test_a_compressed_body_is_refused_by_name(app, path):
    body = gzip.compress(json.dumps([EVENT]).encode())
    response = app.test_client().post(path, data=body, headers={"Content-Encoding": "gzip"})
    assert refusal(response) == (415, "unsupported_media_type")


def test_a_query_stays_out_of_headers(app):
    forged = "a\r\nSet-Cookie: forged=1"
    response = app.test_client().get("/", query_string={"q": forged, "spell": "false", "spell_for": "b"})
    assert response.status_code == 302
    assert "Set-Cookie" not in response.headers
    assert response.location.isprintable()


def test_the_rate_refills_up_to_its_burst():
    now = 0
    rate = EventRate(Events(per_second=10, burst=100), lambda: now)
    for now in (0, 10**6):  # noqa: B007
        rate.check()
        rate.spend(125)
        with pytest.raises(TooManyRequests) as refused:
            rate.check()
        assert refused.value.retry_after == 3
    now += 3
    rate.check()


def test_the_usual_rate_takes_a_bulk_load_in_no_time():
    rate = EventRate(Events(), lambda: 0)
    for _ in range(100_000 // MAX_EVENTS):
        rate.spend(MAX_EVENTS)
        rate.check()


def test_events_and_answers_share_one_rate(copy_of_sample, app_of):
    client = app_of(copy_of_sample("[events]\nper_second = 0.001\nburst = 3"))[0].test_client()
    player = {"course": "cs-101", "client_id": "a"}
    answer = player | client.post("/api/game/rounds", json=player).json | {"flagged": []}
    assert client.post("/api/events", json=[EVENT, EVENT]).status_code == 200
    assert client.post("/api/game/answers", json=answer).status_code == 200
    for response in (client.post("/api/events", json=[EVENT]), client.post("/api/game/answers", json=answer)):
        assert refusal(response) == (429, "too_many_requests")
        assert int(response.headers["Retry-After"]) > 1
    assert client.get("/api/search?q=art").status_code == 200


def test_what_the_http_server_refuses_comes_in_each_server_s_error_shape(sample_home, serving, stand_in):
    long = {"X-Long": "a" * (256 << 10)}
    with serving(sample_home) as url, stand_in(lambda _: (404, {})) as cluster, proxying(sample_home, cluster) as proxy:
        own, proxied = (urllib3.request("GET", one, headers=long, retries=False) for one in (url, proxy[0]))
    assert (own.status, own.json()["error"]["code"]) == (431, "request_header_fields_too_large")
    assert (proxied.json()["status"], proxied.json()["error"]["type"]) == (431, "request_header_fields_too_large")
