import json
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import jsonschema
import pytest
from openapi_spec_validator import validate

from http_serving.metrics import WAITED


@pytest.fixture(scope="module")
def url(serving, sample_home):
    with serving(sample_home) as url:
        yield url


def get(url, **options):
    try:
        with urlopen(Request(url, **options)) as response:
            return response.status, json.load(response)
    except HTTPError as error:
        with error:
            return error.code, json.load(error)


def test_the_server_is_on_loopback_and_healthy(url):
    assert url.startswith("http://127.0.0.1:")
    assert get(f"{url}/healthz")[1]["status"] == "ok"


def test_a_search_has_the_documented_shape(url):
    status, reply = get(f"{url}/api/search?q=violin&size=1&from=1&filter=subject:Arts+%26+Music&sort=price")
    assert status == 200
    assert reply.keys() >= {"query_id", "total", "hits", "facets", "rewrite", "degraded"}
    assert reply["rewrite"].items() >= {"corrected": None}.items()
    assert len(reply["hits"]) == 1
    assert reply["hits"][0]["subjects"] == ["Arts & Music"]
    assert {"value": "Arts & Music", "count": reply["total"], "selected": True} in reply["facets"]["subjects"]


@pytest.mark.parametrize(
    ("path", "status", "code"),
    [
        ("/api/search?size=many", 400, "bad_request"),
        ("/api/search?size=1000", 400, "bad_request"),
        ("/api/search?filter=colour:red", 400, "bad_request"),
        ("/api/search?explain=maybe", 400, "bad_request"),
        ("/api/search?q=" + "a" * 5000, 400, "bad_request"),
        ("/api/similar/cs-101?size=-1", 400, "bad_request"),
        ("/api/courses/none", 404, "not_found"),
        ("/api/nothing", 404, "not_found"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_errors_have_one_shape(url, path, status, code):
    found, reply = get(url + path)
    assert (found, reply["error"]["code"]) == (status, code)
    assert reply["error"]["message"]


def test_a_wrong_method_is_an_error_of_the_same_shape(url):
    assert get(f"{url}/api/search", method="POST")[1]["error"]["code"] == "method_not_allowed"


def test_a_page_far_past_the_end_is_empty(url):
    assert get(f"{url}/api/search?q=art&from={10**30}")[1]["hits"] == []


@pytest.mark.parametrize(
    ("route", "path"),
    [
        ("/api/search", "/api/search?q=linear+alg&explain=true"),
        ("/api/courses/{id}", "/api/courses/cs-101"),
        ("/api/similar/{id}", "/api/similar/cs-101"),
        ("/healthz", "/healthz"),
    ],
)
def test_replies_fit_the_openapi_description(url, route, path):
    description = get(f"{url}/api/openapi.json")[1]
    validate(description)
    schema = description["paths"][route]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(get(url + path)[1], schema | {"components": description["components"]})


def test_metrics_count_searches(url):
    get(f"{url}/api/search?q=art")
    with urlopen(f"{url}/metrics") as response:
        assert b'moocsearch_request_seconds_count{route="api.search",status="200"}' in response.read()


def test_concurrent_searches_match_lone_ones(url, sample_search):
    texts = ["art", "java", "calculus", "cooking", "law", "first aid", "climate", "guitar"] * 2
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda text: get(f"{url}/api/search?q={quote(text)}")[1], texts))
    for text, reply in zip(texts, replies, strict=True):
        assert [hit["id"] for hit in reply["hits"]] == [hit.id for hit in sample_search.search(text).hits]


def test_any_id_can_be_fetched_and_only_listed_origins_may_read(index_rows, app_of):
    names = ["course-v1:Org+CS1+2025", "a/b", "/lead//double", "50% off?#", "日本"]
    home = index_rows([{"id": name, "title": f"Course {name}"} for name in names])
    (home / "moocsearch.toml").write_text('[server]\nallow_origins = ["https://site.example"]')
    client = app_of(home)[0].test_client()
    assert [client.get(f"/api/courses/{quote(name, safe='')}").json["id"] for name in names] == names
    for origin, allowed in (("https://site.example", "https://site.example"), ("https://other.example", None)):
        assert client.get("/api/search", headers={"Origin": origin}).access_control_allow_origin == allowed


@pytest.mark.parametrize(("query", "status"), [("q=art", 200), ("q=art&size=many", 400), ("q=art&filtre=a", 400)])
def test_the_shortcut_for_searches_has_the_headers_of_the_route(sample_home, app_of, query, status):
    client = app_of(sample_home)[0].test_client()
    direct, routed = client.get(f"/api/search?{query}"), client.head(f"/api/search?{query}")
    assert (direct.status_code, sorted(direct.headers)) == (status, sorted(routed.headers))
    assert f'count{{route="api.search",status="{status}"}} 2.0' in client.get("/metrics").text


def test_overload_sheds_reranking_and_only_then_requests(reranking_home, app_of):
    client = app_of(reranking_home)[0].test_client()

    def after(seconds):
        return client.get("/api/search?q=programming", environ_base={WAITED: seconds})

    assert after(1).json["degraded"] == ["rerank"]
    assert (after(6).status_code, after(6).headers["Retry-After"]) == (503, "1")
    assert after(0.1).json["degraded"] == []
