"""Runs in edx-search's own environment: searches as Open edX does, at a port and in an index."""

import json
import sys
from unittest.mock import patch

import django
from django.conf import settings

settings.configure(
    SEARCH_ENGINE="search.elastic.ElasticSearchEngine",
    ELASTIC_SEARCH_CONFIG=[{"host": "127.0.0.1", "port": int(sys.argv[1]), "timeout": 120}],
    COURSEWARE_INFO_INDEX_NAME=sys.argv[2],
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "waffle"],
)
django.setup()

from eventtracking import tracker  # noqa: E402
from search.api import course_discovery_search  # noqa: E402

tracker.register_tracker(tracker.Tracker())
with patch("search.search_engine_base.switch_is_active", return_value=False):
    replies = [course_discovery_search(sys.argv[3], is_multivalue=several) for several in (False, True)]
print(json.dumps(replies, default=str))
