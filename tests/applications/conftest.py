from contextlib import ExitStack
from functools import cache

import pytest

from tests.applications import environments, sites
from tests.applications.catalogue import LISTINGS
from tests.engines import is_asked_for


@pytest.fixture(scope="session")
def require(unavailable):
    """Skips unless TEST_ENGINES has the engine, and installs the application."""

    def required(application, engine):
        if not is_asked_for(engine):
            pytest.skip(f"TEST_ENGINES leaves out {engine}")
        try:
            return environments.python_of(application)
        except environments.NotInstalled as error:
            unavailable(str(error))

    return required


@pytest.fixture(scope="module")
def site_named(request, require, url_of, new_folder):
    """Each site starts when first needed. Tests leave its courses and its switch as they found them."""
    with ExitStack() as running:

        @cache
        def named(name):
            kind, build = sites.SITES[name]
            require(kind.environment, build)
            if build == "meilisearch":
                engine = sites.Engine.on_meilisearch(request.getfixturevalue("meilisearch"))
            else:
                engine = sites.Engine(url_of(build))
            return running.enter_context(sites.site(kind, engine, new_folder(), new_folder(), list(LISTINGS.values())))

        yield named
