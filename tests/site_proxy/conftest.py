from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace

import pytest

import moocsearch
from tests.site_proxy.harness import Site, call, fill, proxying


@pytest.fixture(scope="package")
def site_of(tmp_path_factory):
    """A platform's index behind an alias, with its home and proxy. Tests leave all three as they found them."""
    with ExitStack() as running:

        @cache
        def site(cluster, profile):
            alias, home = f"site-{profile}", tmp_path_factory.mktemp("site")
            fill(cluster, f"{alias}-1", profile, alias=alias)
            moocsearch.index(f"{cluster}/{alias}", home=home, site=profile)
            return Site(cluster, alias, home, running.enter_context(proxying(home, cluster, profile=profile))[0])

        yield site


@pytest.fixture
def edx(site_of, cluster):
    return site_of(cluster, "openedx")


@pytest.fixture(scope="package")
def one_edx(site_of, url_of):
    """For what does not depend on the kind of cluster."""
    return site_of(url_of("opensearch-3"), "openedx")


@pytest.fixture(scope="package")
def _relay(one_edx, stand_in):
    relay = SimpleNamespace()

    def answer(request):
        relay.seen.append(request)
        if staged := relay.intercept(request):
            return staged
        reply = call(one_edx.cluster, request.path, request.body, request.command)
        return reply.status, reply.content, ("Content-Type", "application/json")

    with stand_in(answer) as relay.url, proxying(one_edx.home, relay.url) as (proxy, _):
        relay.site = Site(one_edx.cluster, one_edx.index, one_edx.home, proxy)
        yield relay


@pytest.fixture
def relay(_relay):
    """Stands between a proxy and the cluster. It keeps each request, and `intercept` may answer one itself."""
    _relay.seen, _relay.intercept = [], lambda request: None
    return _relay
