"""Which real servers a run of the tests uses."""

import os

import pytest

from es_plugin.local.builds import BUILDS

#: None in a usual run.
_ASKED = os.environ.get("TEST_ENGINES", "all" if os.environ.get("CI") == "true" else None)
_NAMED = "opensearch-3,elasticsearch-8" if _ASKED is None else _ASKED
CLUSTERS = list(BUILDS) if _NAMED == "all" else [name for name in _NAMED.split(",") if name not in ("", "meilisearch")]


def is_asked_for(engine):
    """By TEST_ENGINES or by CI. A usual run asks for none."""
    return _ASKED is not None and not {engine, "all"}.isdisjoint(_ASKED.split(","))


def starts_its_own(build):
    """Marks a test that cannot share a server. Starting one takes long, so a usual run leaves the test to CI."""
    return pytest.mark.skipif(not is_asked_for(build), reason=f"TEST_ENGINES does not name {build}")
