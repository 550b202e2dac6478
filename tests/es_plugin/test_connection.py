"""Logins and faults. TLS and passwords meet a real Elasticsearch; API keys and SigV4 meet simulated servers."""

import base64
import hashlib
import hmac
import re
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
import trustme

import moocsearch
from es_plugin.cluster.connection import Connection
from es_plugin.cluster.dialects import identify
from es_plugin.local.node import free_port
from es_plugin.opening import open_engine
from search_core.errors import EngineError, SettingsError
from search_core.manifest import Placement
from search_core.settings import Engine

SECRET = "c0rrect-horse:battery"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "courses.csv").write_text("title,description\nBeekeeping,Hives and honey\n")
    return tmp_path / "courses.csv"


def index_command(source, *options):
    command = [sys.executable, "-m", "moocsearch", "index", source, *options]
    return subprocess.run(command, capture_output=True, text=True, cwd=source.parent)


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
    assert SECRET not in result.stdout + result.stderr
    assert not [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize("key", ["id:key", base64.b64encode(b"id:key").decode()])
def test_an_api_key_is_sent_from_its_file(stand_in, tmp_path, key):
    (tmp_path / "key").write_text(key + "\r\n")
    with stand_in(lambda request: (200, dict(request.headers))) as url:
        headers = Connection([url], Engine(api_key_file=str(tmp_path / "key"))).call("GET", "/")
    assert headers["Authorization"] == "ApiKey aWQ6a2V5"


def signature_as_aws_computes_it(request):
    scope, names = re.search(r"Credential=AKID/(\S+), SignedHeaders=(\S+),", request.headers["Authorization"]).groups()
    path, _, query = request.path.partition("?")
    canonical = [
        request.command,
        path.replace("*", "%2A"),
        "&".join(sorted(query.split("&"))),
        "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";")),
        names,
        hashlib.sha256(request.body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, part.encode(), "sha256")
    return scope, key.hex()


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [("GET", "/moocsearch-*/_mapping", None), ("POST", "/a/_bulk?b=2&a=1", b"{}\n"), ("PUT", "/a", {"x": "é"})],
)
def test_requests_are_signed_for_aws(stand_in, monkeypatch, method, path, body):
    for name, value in (("ACCESS_KEY_ID", "AKID"), ("SECRET_ACCESS_KEY", SECRET), ("SESSION_TOKEN", "token")):
        monkeypatch.setenv(f"AWS_{name}", value)
    seen = []
    with stand_in(lambda request: seen.append(request) or (200, {})) as url:
        Connection([url], Engine(aws_region="eu-west-1")).call(method, path, body)
    scope, signature = signature_as_aws_computes_it(seen[0])
    assert scope.endswith("/eu-west-1/es/aws4_request")
    assert seen[0].headers["Authorization"].endswith(f"Signature={signature}")
    assert seen[0].headers["X-Amz-Security-Token"] == "token"


def test_a_secret_that_the_cluster_repeats_is_kept_out_of_the_error(stand_in, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_ENGINE_PASSWORD", SECRET)
    with (
        stand_in(lambda request: (403, {"error": f"no {SECRET} in\n{request.headers['Authorization']}"})) as url,
        pytest.raises(EngineError, match=r"no \*\*\* in Basic \*\*\*"),
    ):
        Connection([url], Engine(username="me")).call("GET", "/")


def test_a_redirect_is_not_followed(stand_in):
    seen = []
    with (
        stand_in(lambda request: seen.append(request) or (200, {})) as elsewhere,
        stand_in(lambda request: (302, {}, ("Location", elsewhere))) as url,
        pytest.raises(EngineError, match="Check the URL"),
    ):
        Connection([url], Engine()).call("GET", "/")
    assert not seen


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


def test_one_dropped_connection_fails_no_search(stand_in):
    seen = []

    def answer(request):
        seen.append(request)
        if len(seen) == 1:
            request.connection.shutdown(socket.SHUT_RDWR)
        return 200, {"ok": True}

    with stand_in(answer) as url:
        assert Connection([url], Engine()).search("/a/_search", b"{}", 60) == {"ok": True}


def test_a_login_is_not_shown_to_the_cluster_that_a_home_has_left(stand_in, monkeypatch):
    monkeypatch.setenv("MOOCSEARCH_ENGINE_API_KEY", "key")
    seen = []
    with stand_in(lambda request: seen.append(request) or (200, {})) as old, stand_in(lambda _: (200, {})) as new:
        placement = Placement((old,), "OpenSearch", "3.5", False, "a-1", "a", 1)
        with pytest.raises(SettingsError, match=r"engine\.urls"):
            open_engine(SimpleNamespace(manifest=SimpleNamespace(cluster=placement)), Engine(urls=(new,)))
    assert not seen
