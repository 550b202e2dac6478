"""Logins and faults. TLS and passwords meet a real Elasticsearch; API keys and SigV4 meet simulated servers."""

import base64
import hashlib
import hmac
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote

import pytest
import trustme
import urllib3

import moocsearch
from es_plugin.cluster import connection as connecting
from es_plugin.cluster.bulk import write_all
from es_plugin.cluster.connection import Connection
from es_plugin.cluster.credentials import Credentials
from es_plugin.cluster.dialects import identify
from es_plugin.local.node import free_port
from es_plugin.opening import open_engine
from search_core.errors import EngineError, SettingsError
from search_core.manifest import Placement
from search_core.settings import Engine
from tests.engines import starts_its_own

SECRET = "c0rrect-horse:battery"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "courses.csv").write_text("title,description\nBeekeeping,Hives and honey\n")
    return tmp_path / "courses.csv"


@pytest.fixture(params=["opensearch-py", "elasticsearch-py"])
def client(request):
    return request.param


@pytest.fixture
def node(client, stand_in):
    """A simulated node that calls for `client`. `answer` is given every request but the one for the root."""
    product = [("X-Elastic-Product", "Elasticsearch")] if client == "elasticsearch-py" else []

    @contextmanager
    def serve(answer):
        def respond(request):
            if request.path.endswith("/"):
                return 200, {}, *product
            assert request.headers["User-Agent"].startswith(client)
            return *answer(request), *product

        with stand_in(respond) as url:
            yield url

    return serve


def connect(*urls, **settings):
    return Connection.with_own_client(urls, Engine(**settings))


def index_command(source, *options):
    command = [sys.executable, "-m", "moocsearch", "index", source, *options]
    return subprocess.run(command, capture_output=True, text=True, cwd=source.parent)


@starts_its_own("elasticsearch-8")
def test_tls_with_a_custom_authority_and_a_password(new_node, source, tmp_path, monkeypatch):
    authority, salt = trustme.CA(), b"s" * 32
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    digest = hashlib.pbkdf2_hmac("sha512", SECRET.encode(), salt, 1000, 32)
    # The privileges that docs/clusters.md lists, and no more.
    role = 'search: {cluster: [monitor], indices: [{names: ["moocsearch-*"], privileges: [manage, read, write]}]}'
    node = new_node(
        "elasticsearch-8",
        settings={
            "xpack.security.enabled": True,
            "xpack.security.autoconfiguration.enabled": False,
            "xpack.security.http.ssl.enabled": True,
            "xpack.security.http.ssl.key": "key.pem",
            "xpack.security.http.ssl.certificate": "cert.pem",
        },
        files={
            "key.pem": certificate.private_key_pem.bytes(),
            "cert.pem": certificate.cert_chain_pems[0].bytes(),
            "users": b"indexer:{PBKDF2}1000$%s$%s\n" % (base64.b64encode(salt), base64.b64encode(digest)),
            "users_roles": b"search:indexer\n",
            "roles.yml": role.encode(),
        },
    )
    url, home = node.url.replace("http", "https"), tmp_path / "home"
    with node.running():
        with pytest.raises(EngineError, match=r"not trusted.*--ca-file"):
            moocsearch.index(source, home=home, engine=url)
        with pytest.raises(EngineError, match="http or https"):
            moocsearch.index(source, home=home, engine=node.url)
        monkeypatch.setenv("MOOCSEARCH_ENGINE_USERNAME", "indexer")
        monkeypatch.setenv("MOOCSEARCH_ENGINE_PASSWORD", "wrong")
        with pytest.raises(EngineError, match="refused the login"):
            moocsearch.index(source, home=home, engine=url, ca_file=tmp_path / "ca.pem")

        monkeypatch.setenv("MOOCSEARCH_ENGINE_PASSWORD", SECRET)
        result = index_command(source, "--engine", url, "--ca-file", "ca.pem", "--home", home)
        assert result.returncode == 0, result.stderr
        for _ in range(2):
            moocsearch.index(home=home)
        reply = moocsearch.Search(home).search("honey")
        assert (reply.total, reply.degraded) == (1, ())
        connection = connect(url, ca_file=str(tmp_path / "ca.pem"))
        connection.call("cluster.health")
        assert connection._trust.cert_store_stats()["x509_ca"] == 1  # Elastic's client has added no authority
        with pytest.raises(EngineError, match="lacks the permission indices:admin/create, granted by the index"):
            connection.call("indices.create", index="anothers")
    assert SECRET not in result.stdout + result.stderr
    assert not [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize("key", ["id:key", base64.b64encode(b"id:key").decode()])
def test_an_api_key_is_sent_from_its_file(node, tmp_path, key):
    (tmp_path / "key").write_text(key + "\r\n")
    with node(lambda request: (200, {"login": request.headers["Authorization"]})) as url:
        reply = connect(url, api_key_file=str(tmp_path / "key")).call("count")
    assert reply == {"login": "ApiKey aWQ6a2V5"}


def test_a_request_keeps_the_urls_prefix_and_tells_no_more_than_it_must(node):
    seen = []
    with node(lambda request: seen.append(request) or (200, {})) as url:
        connect(f"{url}/search/v1").call("count", index="a")
    (request,) = seen
    assert request.path == "/search/v1/a/_count"
    usual = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
    assert set(map(str.lower, request.headers)) <= usual


@pytest.mark.parametrize(("url", "port"), [("http://127.0.0.1", 80), ("HTTPS://[::1]", 443)])
def test_a_url_without_a_port_has_that_of_its_scheme(url, port):
    (node,) = Connection([url], Engine())._opensearch._nodes  # nothing is sent
    assert (node.pool.scheme, node.pool.port) == (url.partition(":")[0].lower(), port)


def signature_as_aws_computes_it(request):
    scope, names = re.search(r"Credential=AKID/(\S+), SignedHeaders=(\S+),", request.headers["Authorization"]).groups()
    path, _, query = request.path.partition("?")
    canonical = [
        request.command,
        path.replace("*", "%2A"),
        "&".join(sorted(f"{name}={quote(value, safe='')}" for name, value in parse_qsl(query))),
        "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";")),
        names,
        hashlib.sha256(request.body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, part.encode(), "sha256")
    return scope, key.hex()


def send_raw(url):
    url += "/a/_search?q=bees%20and+honey&_source=id,title.*"
    headers = Credentials(Engine(aws_region="eu-west-1")).headers("POST", url, b"{}")
    urllib3.request("POST", url, body=b"{}", headers=headers)


@pytest.mark.parametrize(
    "send",
    [
        lambda url: connect(url, aws_region="eu-west-1").call("indices.get_mapping", index="moocsearch-*"),
        lambda url: connect(url, aws_region="eu-west-1").call("search", index="a", scroll="5m", body={"x": "é"}),
        lambda url: write_all(connect(url + "/prefix", aws_region="eu-west-1"), "a", [{"x": "é"}]),
        send_raw,
    ],
)
def test_requests_are_signed_for_aws(stand_in, monkeypatch, send):
    for name, value in (("ACCESS_KEY_ID", "AKID"), ("SECRET_ACCESS_KEY", SECRET), ("SESSION_TOKEN", "token")):
        monkeypatch.setenv(f"AWS_{name}", value)
    seen, reply = [], (200, {"items": [{"index": {"status": 201}}]}, ("X-Elastic-Product", "Elasticsearch"))
    with stand_in(lambda request: seen.append(request) or reply) as url:
        send(url)
    scope, signature = signature_as_aws_computes_it(seen[-1])
    assert scope.endswith("/eu-west-1/es/aws4_request")
    assert seen[-1].headers["Authorization"].endswith(f"Signature={signature}")
    assert seen[-1].headers["X-Amz-Security-Token"] == "token"


def test_a_secret_that_the_cluster_repeats_is_kept_out_of_the_error(node, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_ENGINE_PASSWORD", SECRET)
    with (
        node(lambda request: (403, {"error": f"no {SECRET} in\n{request.headers['Authorization']}"})) as url,
        pytest.raises(EngineError, match=r"no \*\*\* in Basic \*\*\*"),
    ):
        connect(url, username="me").call("count")


def test_a_redirect_is_not_followed(node, stand_in):
    seen = []
    with (
        stand_in(lambda request: seen.append(request) or (200, {})) as elsewhere,
        node(lambda request: (302, {}, ("Location", elsewhere))) as url,
        pytest.raises(EngineError, match="Check the URL"),
    ):
        connect(url).call("count")
    assert not seen


@pytest.mark.parametrize("status", [200, 500])
@pytest.mark.parametrize(
    ("body", "kind"), [(b"<html>", "text/html"), (b"\xff", "image/png"), (b'"no"', "application/json"), (b"", "")]
)
def test_a_gateways_own_page_gives_one_line(node, status, body, kind):
    with (
        node(lambda _: (status, body, ("Content-Type", kind))) as url,
        pytest.raises(EngineError, match="Check the URL"),
    ):
        connect(url).call("count")


def test_a_port_out_of_range_gives_one_line():
    with pytest.raises(SettingsError, match="Check the URL"):
        connect("http://127.0.0.1:99999")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"version": {"number": "6.8.23"}}, "Elasticsearch 6.8.23, which is not supported"),
        ({"version": {"number": "4.0.0", "distribution": "opensearch"}}, "OpenSearch 4.0.0, which is not supported"),
        ({"nodes": {"a": {"version": "10.0.0"}}}, "Elasticsearch 10.0.0, which is not supported"),
        ({"hello": "world"}, "is not a search cluster"),
        (b"<html>Kibana</html>", "Check the URL and port"),
    ],
)
def test_an_unfit_server_is_named(stand_in, reply, message):
    with stand_in(lambda request: (200, reply)) as url, pytest.raises(EngineError, match=message):
        identify(Connection([url], Engine()))


@pytest.mark.parametrize(
    ("url", "remedy"),
    [("http://127.0.0.1:{}", "Check the URL"), (f"http://me:{SECRET}@127.0.0.1:{{}}", "MOOCSEARCH_ENGINE_PASSWORD")],
)
@pytest.mark.slow
def test_the_command_gives_one_line_and_remembers_nothing(source, url, remedy):
    result = index_command(source, "--engine", url.format(free_port()))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert remedy in result.stderr
    assert SECRET not in result.stdout + result.stderr
    assert not (source.parent / "moocsearch-home/moocsearch.toml").exists()


def test_two_logins_at_once_are_refused(monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_ENGINE_API_KEY", "key")
    with pytest.raises(SettingsError, match="Keep one"):
        Connection(["http://127.0.0.1:1"], Engine(username="me"))


def test_one_dropped_connection_fails_no_search(node):
    seen = []

    def answer(request):
        seen.append(request)
        if len(seen) == 1:
            request.connection.shutdown(socket.SHUT_RDWR)
        return 200, {"ok": True}

    with node(answer) as url:
        assert connect(url).search("a", b"{}\n", 60) == {"ok": True}


def test_nodes_that_are_down_or_busy_hand_a_search_on(node):
    with node(lambda _: (503, {})) as busy, node(lambda _: (200, {"ok": True})) as sound:
        connection = connect(f"http://127.0.0.1:{free_port()}", busy, sound)
        assert [connection.search("a", b"{}\n", 60) for _ in range(6)] == [{"ok": True}] * 6


@pytest.mark.parametrize("busy_replies", [1, 2, 3, 4])
def test_a_busy_node_is_waited_for_though_the_other_is_down(node, monkeypatch, busy_replies):
    monkeypatch.setattr(connecting, "BACKOFF", [0] * 8)
    replies = iter([(503, {})] * busy_replies + [(200, {"count": 1})])
    with node(lambda _: next(replies)) as url:
        assert connect(f"http://127.0.0.1:{free_port()}", url).call("count") == {"count": 1}


def test_a_stalled_cluster_is_waited_for_once_and_then_left_to_rest(node, monkeypatch):
    monkeypatch.setattr(connecting, "REST_SECONDS", 600)
    done = threading.Event()
    with node(lambda _: done.wait() and (200, {})) as url:
        connection = connect(url)
        try:
            for message in ("did not answer in time", "No node of"):
                with pytest.raises(EngineError, match=message):
                    connection.search("a", b"{}\n", 0.05)
        finally:
            done.set()


def items(*statuses):
    return 200, {"items": [{"index": {"status": status}} for status in statuses]}


@pytest.mark.parametrize(
    ("replies", "sizes"),
    [
        ([items(201, 429), items(201)], [2, 1]),
        ([items(201, 503), items(200, 201)], [2, 2]),
        ([(429, {}), (429, {}), items(201, 201)], [2, 2, 2]),
        ([(502, b"down"), (502, b"down"), items(201, 201)], [2, 2, 2]),
    ],
)
def test_a_bulk_write_waits_out_a_busy_cluster(node, replies, sizes):
    sent = []
    with node(lambda request: sent.append(request.body.count(b"\n") // 2) or replies[len(sent) - 1]) as url:
        write_all(connect(url), "a", [{"n": 1}, {"n": 2}])
    assert sent == sizes


@pytest.mark.parametrize("reply", [items(201, 400), items(201)])
def test_a_bulk_write_accounts_for_every_item(node, reply):
    with node(lambda _: reply) as url, pytest.raises(EngineError, match="did not store every course"):
        write_all(connect(url), "a", [{"n": 1}, {"n": 2}])


def test_each_server_is_spoken_to_through_its_own_client(cluster, request):
    build = request.node.callspec.params["cluster"]
    assert type(connect(cluster)._client).__name__.lower() == build.partition("-")[0] + "client"


def test_a_servers_log_gets_no_line_for_a_request_or_a_warning(client, stand_in):
    product = [("X-Elastic-Product", "Elasticsearch")] if client == "elasticsearch-py" else []
    with stand_in(lambda _: (200, {}, ("Warning", '299 Elasticsearch "security is off"'), *product)) as url:
        code = (
            "from es_plugin.cluster.connection import Connection; from search_core.settings import Engine;"
            "from moocsearch.logs import start_logging; start_logging();"
            f"Connection.with_own_client([{url!r}], Engine()).call('count')"
        )
        result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.slow
def test_the_embedded_engine_imports_no_client():
    code = (
        "import sys, es_plugin.opening, es_plugin.site.index, es_plugin.cluster.ubi, es_plugin.cluster.generations;"
        "assert not {'opensearchpy', 'elasticsearch', 'botocore'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_login_is_not_shown_to_the_cluster_that_a_home_has_left(stand_in, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_ENGINE_API_KEY", "key")
    seen = []
    with stand_in(lambda request: seen.append(request) or (200, {})) as old, stand_in(lambda _: (200, {})) as new:
        placement = Placement((old,), "OpenSearch", "3.5", False, "a-1", "a", 1)
        with pytest.raises(SettingsError, match=r"engine\.urls"):
            open_engine(SimpleNamespace(manifest=SimpleNamespace(cluster=placement)), Engine(urls=(new,)))
    assert not seen
