"""Who the cluster sees, and that it is the only host reached. The clusters here are simulated."""

import base64
import hashlib

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials as AwsIdentity

from es_plugin.cluster.credentials import Credentials
from es_plugin.local.node import free_port
from moocsearch.commands.proxying import proxy as proxy_command
from search_core.errors import SettingsError
from search_core.settings import Access
from tests.site_proxy.harness import call, proxying
from tests.site_proxy.platforms import edx_search

MISSPELT = edx_search("machne lerning")
TOKEN = "a-token-of-some-length"


@pytest.mark.parametrize("login", [None, "Basic bGVhcm5lcjpwdw==", "ApiKey abc"])
def test_the_callers_login_is_the_only_one_sent(relay, monkeypatch, login):
    monkeypatch.setenv("MOOCSEARCH_SITE_API_KEY", "stronger")
    headers, site = {"Authorization": login} if login else {}, relay.site
    assert call(site.proxy, f"/{site.index}/_search", MISSPELT, headers=headers).rewritten
    call(site.proxy, "/_cat/indices", method="GET", headers=headers)
    assert [request.headers["Authorization"] for request in relay.seen] == [login, login]


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (403, 2), (429, 2)])
def test_a_refusal_reaches_the_caller_and_a_wrong_login_is_not_tried_again(relay, status, tries):
    relay.intercept = lambda request: (status, {"error": "no"}, ("WWW-Authenticate", "Basic"))
    reply = relay.site.search(MISSPELT)
    assert (reply.status, reply.json, reply.headers["WWW-Authenticate"]) == (status, {"error": "no"}, "Basic")
    assert len(relay.seen) == tries


@pytest.mark.parametrize(
    "target", ["/a%2Fb,c*/_doc/x%2By+z?routing=a%26b&pretty", "/a/../b/./c//d", "/%3Cx-%7Bnow%7D%3E"]
)
def test_a_request_arrives_as_it_was_written(relay, target):
    relay.intercept = lambda request: (200, {})
    body, headers = b'{ "n" : 1.10 }', {"X-Opaque-Id": "7", "X-Forwarded-For": "127.0.0.9"}
    call(relay.site.proxy, target, body, "PUT", headers | {"Connection": "x-hop", "X-Hop": "1"})
    (seen,) = relay.seen
    assert (seen.path, seen.body) == (target, body)
    assert {name: seen.headers[name] for name in headers} == headers
    assert "X-Hop" not in seen.headers and "User-Agent" not in seen.headers


def test_no_request_can_choose_another_upstream(relay, stand_in):
    strays, proxy = [], relay.site.proxy
    with stand_in(lambda request: strays.append(request) or (200, {})) as other:
        host = other.removeprefix("http://")
        relay.intercept = lambda request: (307, {}, ("Location", f"{other}/"))
        assert call(proxy, f"{other}/_search", MISSPELT).status == 400
        assert call(proxy, f"//{host}/_search", MISSPELT).status == 307
        redirect = call(proxy, "/", method="GET", headers={"Host": host, "X-Forwarded-Host": host})
        assert (redirect.status, redirect.headers["Location"]) == (307, f"{other}/")
        assert relay.site.search(MISSPELT).status == 307
    assert strays == []
    assert {request.headers["Host"] for request in relay.seen} == {relay.url.removeprefix("http://")}


def test_a_request_stays_under_the_upstreams_path(relay, tmp_path):
    relay.intercept = lambda request: (200, {})
    with proxying(tmp_path, f"{relay.url}/tenant") as (proxy, _):
        assert [call(proxy, target).status for target in ("/a", "/../b", "/%2e%2e/b")] == [200, 400, 400]
    assert [request.path for request in relay.seen] == ["/tenant/a"]


def test_a_node_that_is_down_is_skipped_and_with_none_the_error_has_the_engines_shape(relay, tmp_path):
    down = f"http://127.0.0.1:{free_port()}"
    with proxying(tmp_path, down, relay.url) as (proxy, _):
        assert call(proxy, "/", method="GET").status == 200
    with proxying(tmp_path, down) as (proxy, _):
        reply = call(proxy, "/", method="GET")
    assert (reply.status, reply.json["error"]["type"]) == (502, "upstream_unavailable")


def test_the_proxy_signs_only_for_callers_with_the_token(relay, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    identity, target = (
        Credentials(Access(aws_region="eu-west-1")),
        f"/{relay.site.index}/_search?size=3&_source=id,content.*",
    )
    with proxying(relay.site.home, relay.url, identity=identity, token=TOKEN) as (proxy, _):
        for login in ("", "Bearer wrong", "Basic !", "Bearer é"):
            assert call(proxy, target, MISSPELT, headers={"Authorization": login}).status == 401
        assert call(proxy, "/_moocsearch/metrics", method="GET").status == 401
        assert relay.seen == []
        for login in (f"Bearer {TOKEN}", f"Basic {base64.b64encode(f'site:{TOKEN}'.encode()).decode()}"):
            assert call(proxy, target, MISSPELT, headers={"Authorization": login}).ids[0] == "ml"

    for seen in relay.seen:
        assert seen.path.endswith("?size=3&_source=id%2Ccontent.%2A")
        headers = {
            "X-Amz-Date": seen.headers["X-Amz-Date"],
            "X-Amz-Content-SHA256": hashlib.sha256(seen.body).hexdigest(),
        }
        request = AWSRequest("POST", relay.url + seen.path, headers, seen.body)
        request.context["timestamp"] = headers["X-Amz-Date"]
        signer = SigV4Auth(AwsIdentity("AKIDEXAMPLE", "secret"), "es", "eu-west-1")
        signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        (authorization,) = seen.headers.get_all("Authorization")
        assert authorization.endswith(f"Signature={signature}")


def test_signing_does_not_start_without_a_token(relay, tmp_path):
    (tmp_path / "moocsearch.toml").write_text('[proxy]\naws_region = "eu-west-1"\n')
    with pytest.raises(SettingsError, match="MOOCSEARCH_PROXY_TOKEN"):
        proxy_command(relay.url, "openedx", port=0, home=tmp_path)
