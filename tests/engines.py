"""Which real servers a run of the tests uses."""

import os

import pytest

from es_plugin.local.builds import BUILDS

#: None in a usual run.
_ASKED = os.environ.get("TEST_ENGINES", "all" if os.environ.get("CI") == "true" else None)
NAMED = "opensearch-3,elasticsearch-8" if _ASKED is None else _ASKED
CLUSTERS = list(BUILDS) if NAMED == "all" else [name for name in NAMED.split(",") if name not in ("", "meilisearch")]


def starts_its_own(build):
    """Marks a test that cannot share a server. Starting one takes long, so a usual run leaves the test to CI."""
    return pytest.mark.skipif(_ASKED is None or build not in CLUSTERS, reason=f"TEST_ENGINES does not name {build}")
