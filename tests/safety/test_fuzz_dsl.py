"""Whatever a site sends is widened or passed through, and never a fault."""

import gzip
import json

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from es_plugin.site.matches import Matches
from es_plugin.site.profile import Profile, TextShape
from search_core.manifest import SiteCopy
from site_proxy.elasticsearch.protocol import ClusterProtocol
from site_proxy.messages import MAX_BODY, Message
from site_proxy.protocol import Unrecognised

PROFILE = Profile("courses", {}, (TextShape(("match",), ("title",)),))
TEXT = {"match": {"title": "pyhton"}}
MATCHES = {"pyhton": Matches("pyhton", ranked=["ours"], scores=[1.0], corrected="python")}
KEYS = [
    *("query", "post_filter", "aggs", "global", "filter", "filters", "bool", "must", "should", "must_not", "dis_max"),
    *("queries", "function_score", "constant_score", "nested", "min_score", "minimum_should_match", "sort", "index"),
    *("highlight", "match", "multi_match", "fields", "title"),
]
values = st.recursive(
    st.sampled_from([TEXT, TEXT, TEXT, None, True, 0, -1, 2.5, 10**400, "", "abc", "inf", "nan"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=8,
)
bodies = st.fixed_dictionaries(
    {"query": st.just(TEXT) | values},
    optional={"min_score": values, "sort": values, "aggs": st.fixed_dictionaries({"a": values})},
)


def rewritten(content, action="_search", **headers):
    message = Message("POST", f"/courses/{action}", {"content-type": "application/json", **headers}, content)
    request = ClusterProtocol(PROFILE).read(message, SiteCopy(("courses",), ""), ())
    if isinstance(request, Unrecognised) or any(search.text not in MATCHES for search in request.searches):
        return None
    return (widened := request.widened(MATCHES)) and widened[0]


@settings(derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(bodies, values)
@example({"query": TEXT, "aggs": {"a": {"global": {}, "aggs": 1}}}, {})
@example({"query": TEXT, "aggs": {"a": {"global": {}, "aggs": {name: {"filter": 1} for name in "abcd"}}}}, {})
@example({"query": TEXT, "aggs": {"a": {"filters": []}}}, {})
def test_the_sites_own_clauses_survive_any_request(body, header):
    content = json.dumps(body).encode()
    rewritten(json.dumps({"index": header}).encode() + b"\n" + content + b"\n", "_msearch")
    if result := rewritten(content):
        sent = json.loads(result.body)
        assert sent.keys() == body.keys()
        assert (sent.get("sort"), sent.get("min_score")) == (body.get("sort"), body.get("min_score"))
        assert json.dumps(sent).count(json.dumps(TEXT)) == content.count(json.dumps(TEXT).encode())
        assert b'"ours"' in result.body


@pytest.mark.parametrize(
    ("opening", "closing"),
    [('{"bool":{"must":[', "]}}"), ('{"bool":{"should":[', "]}}"), ('{"dis_max":{"queries":', "}}")],
)
def test_nesting_is_widened_until_it_passes_through(opening, closing):
    def nested(depth):
        return rewritten(f'{{"query":{opening * depth}{json.dumps(TEXT)}{closing * depth}}}'.encode())

    assert nested(100)
    for depth in (250, 330, 490, 1000):
        nested(depth)
    assert nested(100_000) is None


def test_a_number_that_no_decimal_holds_passes_through():
    assert rewritten(b'{"query":%s,"size":1e99999999999999999999}' % json.dumps(TEXT).encode()) is None


def test_the_size_limit_holds_after_decompression():
    content, packed = json.dumps({"query": TEXT}).encode(), {"content-encoding": "gzip"}
    assert rewritten(gzip.compress(content.ljust(MAX_BODY - 1)), **packed)
    assert rewritten(gzip.compress(content.ljust(MAX_BODY + 1)), **packed) is None
