"""Secured clusters and managed services, as simulated servers."""

import pytest

from es_plugin.cluster.connection import Connection
from es_plugin.cluster.dialects import ServerInfo, identify
from es_plugin.site.index import open_site_index
from search_core.errors import EngineError
from search_core.settings import Engine, Site

OPENSEARCH = {"version": {"number": "2.19.0", "distribution": "opensearch"}}
POSING = {"version": {"number": "7.10.2"}, "tagline": "The OpenSearch Project: https://opensearch.org/"}
MANY_ROLES = ",".join(f"role-{number}" for number in range(60))


def denial(reason):
    cause = {"type": "security_exception", "reason": reason}
    return {"error": {"root_cause": [cause], **cause}, "status": 403}


@pytest.mark.parametrize("root", [OPENSEARCH, POSING])
@pytest.mark.parametrize("hidden", [{}, {"plugins": [], "modules": []}])
@pytest.mark.parametrize(("with_knn", "searches_vectors"), [("ab", True), ("a", False), ("", False)])
def test_amazons_service_is_known_though_its_nodes_list_no_plugins(stand_in, root, hidden, with_knn, searches_vectors):
    def answer(request):
        if request.path.startswith("/_nodes"):
            return 200, {"nodes": {name: {"version": "2.19.0", **hidden} for name in "ab"}}
        if request.path.startswith("/_cat/plugins"):
            others = [{"name": name, "component": "opensearch-sql"} for name in "ab"]
            return 200, others + [{"name": name, "component": "opensearch-knn"} for name in with_knn]
        return 200, root

    with stand_in(answer) as url:
        assert identify(Connection([url], Engine())) == ServerInfo("OpenSearch", "2.19.0", searches_vectors)


@pytest.mark.parametrize(
    "reply",
    [
        (200, {"version": {"number": "8.11.0", "build_flavor": "serverless"}}),
        (410, {"error": {"type": "api_not_available_exception", "reason": "not available in serverless mode"}}),
    ],
)
def test_elastics_serverless_service_is_refused(stand_in, reply):
    with stand_in(lambda _: reply) as url, pytest.raises(EngineError, match="serverless service, which is not"):
        identify(Connection([url], Engine()))


def test_amazons_serverless_service_is_refused_by_its_name_alone():
    with pytest.raises(EngineError, match="serverless service, which is not"):
        Connection(["https://example.eu-west-1.aoss.amazonaws.com"], Engine())  # making one sends nothing


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        (
            denial("no permissions for [indices:data/write/bulk[s]] and User [name=me, backend_roles=[]]"),
            "indices:data/write/bulk[s])",
        ),
        (
            denial(
                f"action [cluster:monitor/main] is unauthorized for user [me] with effective roles [{MANY_ROLES}], "
                "this action is granted by the cluster privileges [monitor,manage,all]"
            ),
            "cluster:monitor/main, granted by the cluster privileges [monitor,manage,all])",
        ),
        ({"Message": "User: anonymous is not authorized to perform: es:ESHttpGet because no policy"}, "es:ESHttpGet)"),
    ],
)
def test_a_refusal_names_the_missing_permission(stand_in, reply, named):
    with stand_in(lambda _: (403, reply)) as url, pytest.raises(EngineError) as refusal:
        identify(Connection([url], Engine()))
    assert f"lacks the permission {named}" in str(refusal.value)


def test_a_read_succeeds_though_its_scroll_may_not_be_cleared(stand_in):
    methods = []

    def answer(request):
        methods.append(request.command)
        if request.command == "DELETE":
            return 403, denial("no permissions for [indices:data/read/scroll/clear] and User [name=me]")
        hits = {"total": {"value": 2}, "hits": [{"_id": str(len(methods))}]}
        return 200, {"_scroll_id": "s", "_shards": {"total": 1, "successful": 1}, "hits": hits}

    with stand_in(answer) as url:
        assert {one.id for one in open_site_index(f"{url}/courses", Site(), None).documents()} == {"1", "2"}
    assert methods == ["POST", "POST", "DELETE"]


@pytest.mark.parametrize("fault", [{"timed_out": True}, {"_shards": {"total": 2, "successful": 1, "skipped": 1}}])
def test_a_read_with_a_partial_page_fails_and_clears_its_scroll(stand_in, fault):
    methods = []
    page = {"_scroll_id": "s", "_shards": {}, "hits": {"total": 1, "hits": [{"_id": "a"}]}} | fault
    with (
        stand_in(lambda request: methods.append(request.command) or (200, page)) as url,
        pytest.raises(EngineError, match="only a part of courses"),
    ):
        next(open_site_index(f"{url}/courses", Site(), None).documents())
    assert methods == ["POST", "DELETE"]
