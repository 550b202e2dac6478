"""The roles in docs/clusters.md, on a real OpenSearch 2 with its security plugin."""

import json
import re
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trustme
import urllib3
import yaml
from cryptography.hazmat.primitives import serialization as keys

import moocsearch
from es_plugin.cluster.generations import Generations
from es_plugin.cluster.ubi import ClusterStore
from es_plugin.local import builds, node
from es_plugin.site import cluster_index
from search_core.errors import EngineError
from search_core.events import EPOCH, EventRecord
from search_core.home import Home
from search_core.settings import Engine, Site
from tests.engines import starts_its_own

BUILD = "opensearch-2"
pytestmark = starts_its_own(BUILD)
DOCS = (Path(__file__).parents[2] / "docs/clusters.md").read_text()
PASSWORD = "only-for-this-test"
#: Its bcrypt hash.
HASH = "$2y$04$abcdefghijklmnopqrstuuksBkI1YOOqxWRoEu7YcL.Xb.fRlWgPa"


def roles():
    documented = yaml.safe_load(re.search(r"```yaml\n(# OpenSearch.*?)```", DOCS, re.DOTALL)[1])
    engine, reader = documented["moocsearch"], documented["moocsearch_site"]
    return documented | {
        "owner": {
            "cluster_permissions": ["*"],
            "index_permissions": [{"index_patterns": ["*"], "allowed_actions": ["*"]}],
        },
        "only_monitoring": engine | {"cluster_permissions": ["cluster_monitor"]},
        "never_clearing": reader | {"cluster_permissions": ["cluster_composite_ops_ro"]},
    }


def security_files():
    """Each role has one user, of the same name."""
    basic = {"http_authenticator": {"type": "basic", "challenge": True}, "authentication_backend": {"type": "intern"}}
    contents = {
        "config": {"config": {"dynamic": {"authc": {"basic": {"http_enabled": True, "order": 0, **basic}}}}},
        "roles": roles(),
        "internal_users": {name: {"hash": HASH} for name in roles()},
        "roles_mapping": {name: {"users": [name]} for name in roles()},
        **{name: {} for name in ("action_groups", "tenants", "nodes_dn", "whitelist", "allowlist")},
    }
    return {
        f"{name}.yml": json.dumps({"_meta": {"type": name.replace("_", ""), "config_version": 2}, **content})
        for name, content in contents.items()
    }


def as_owner(method, url, **options):
    headers = urllib3.make_headers(basic_auth=f"owner:{PASSWORD}")
    return urllib3.request(method, url, headers=headers, timeout=60, **options)


@pytest.fixture(scope="module")
def secured(new_node):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    key = keys.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    server = new_node(
        BUILD,
        settings={
            "plugins.security.ssl.transport.pemcert_filepath": "cert.pem",
            "plugins.security.ssl.transport.pemkey_filepath": "key.pem",
            "plugins.security.ssl.transport.pemtrustedcas_filepath": "ca.pem",
            "plugins.security.allow_default_init_securityindex": True,
        },
        files={
            "cert.pem": certificate.cert_chain_pems[0].bytes(),
            "key.pem": key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.PKCS8, keys.NoEncryption()),
            "ca.pem": authority.cert_pem.bytes(),
        },
    )
    # The installation is shared, so the plugin goes into a copy.
    installation = shutil.copytree(builds.server_home(BUILD), server.folder / "installation")
    plugin = f"org.opensearch.plugin:opensearch-security:{builds.BUILDS[BUILD].version}.0:zip"
    builds._maven(plugin, installation / "plugins/opensearch-security")
    (folder := server.folder / "config/opensearch-security").mkdir(parents=True)
    for name, content in security_files().items():
        (folder / name).write_text(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(node, "server_home", lambda _: installation)
        with server.running():
            deadline = time.monotonic() + 180
            while as_owner("GET", server.url).status != 200:
                assert time.monotonic() < deadline, (server.folder / "server.log").read_text()[-3000:]
                time.sleep(0.5)
            for number in range(3):
                as_owner("PUT", f"{server.url}/courses/_doc/{number}?refresh=true", json={"title": "Bees"})
            as_owner("PUT", f"{server.url}/courses/_alias/catalogue")
            yield server.url


@pytest.fixture
def log_in(monkeypatch):
    def as_user(section, name):
        monkeypatch.setenv(f"MOOCSEARCH_{section}_USERNAME", name)
        monkeypatch.setenv(f"MOOCSEARCH_{section}_PASSWORD", PASSWORD)

    return as_user


def test_the_engines_role_indexes_searches_and_prunes(secured, log_in, index_rows):
    log_in("ENGINE", "moocsearch")
    home = index_rows([{"title": "Beekeeping", "description": "Hives and honey"}], engine=secured)
    moocsearch.index(home=home, force=True)
    reply = moocsearch.Search(home).search("honey")
    assert (reply.total, reply.degraded) == (1, ())
    assert as_owner("GET", f"{secured}/moocsearch-*").json()
    Generations([secured], Engine(), Home(home).owner()).prune(kept=())
    assert as_owner("GET", f"{secured}/moocsearch-*").json() == {}


def test_the_engines_role_keeps_events_and_monitoring_alone_does_not(secured, log_in):
    now = datetime.now(UTC)
    events = [EventRecord(event_id=name, action_name="view", timestamp=now, received=now) for name in "ab"]
    log_in("ENGINE", "only_monitoring")
    with pytest.raises(EngineError, match="lacks the permission indices:data/write/bulk"):
        ClusterStore(Engine(urls=(secured,)), "test").add(EventRecord, events)
    log_in("ENGINE", "moocsearch")
    store = ClusterStore(Engine(urls=(secured,)), "test")
    store.add(EventRecord, events)
    store.delete(EventRecord, ["a"])
    assert [one.id for one in store.read(EventRecord, EPOCH, datetime.now(UTC))] == ["b"]


@pytest.mark.parametrize(("role", "left_open"), [("moocsearch_site", 0), ("never_clearing", 1)])
def test_the_sites_role_reads_all_of_an_index(secured, log_in, monkeypatch, role, left_open):
    def scrolls():
        return as_owner("GET", f"{secured}/courses/_stats/search").json()["_all"]["total"]["search"]["scroll_current"]

    log_in("SITE", role)
    monkeypatch.setattr(cluster_index, "_PAGE", 1)
    site, before = cluster_index.ClusterIndex(secured, "courses", Site(), None), scrolls()
    assert {one.id for one in site.documents()} == {"0", "1", "2"}
    assert scrolls() - before == left_open
    assert (site.names(), site.field_paths()) == (("courses", "catalogue"), ["title"])
    assert site._connection.call("indices.get_settings", index="courses")
