"""edx-search's own views and engines in a small Django project. It runs in edx-search's environment.

The LMS and Studio are not here. Their documents, access rule and clean-up search are simulated.
"""

import os
import warnings
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import django
from calls import answer
from django.conf import settings

URL, KEY, PREFIX = (os.environ[name] for name in ("ENGINE_URL", "ENGINE_KEY", "INDEX_PREFIX"))
ENGINE = (
    {
        "SEARCH_ENGINE": "search.meilisearch.MeilisearchEngine",
        "MEILISEARCH_URL": URL,
        "MEILISEARCH_API_KEY": KEY,
        "MEILISEARCH_INDEX_PREFIX": f"{PREFIX}_",
    }
    if KEY
    else {
        "SEARCH_ENGINE": "search.elastic.ElasticSearchEngine",
        "ELASTIC_SEARCH_CONFIG": [{"host": urlsplit(URL).hostname, "port": urlsplit(URL).port, "timeout": 120}],
        "ELASTIC_SEARCH_INDEX_PREFIX": f"{PREFIX}_",
    }
)
settings.configure(
    **ENGINE,
    ALLOWED_HOSTS=["testserver"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "waffle"],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    ROOT_URLCONF="search.urls",
    SEARCH_FILTER_GENERATOR=f"{__name__}.CatalogueRule",
    SEARCH_SKIP_ENROLLMENT_START_DATE_FILTERING=True,  # as Tutor sets it
    SECRET_KEY=os.urandom(16).hex(),
)
django.setup()

from django.core.cache import cache  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import reverse  # noqa: E402
from eventtracking import tracker  # noqa: E402
from search import meilisearch  # noqa: E402
from search.filter_generator import SearchFilterGenerator  # noqa: E402
from search.search_engine_base import SearchEngine  # noqa: E402


class CatalogueRule(SearchFilterGenerator):
    def exclude_dictionary(self, **_):
        return {"catalog_visibility": "none"}


def engine():
    return SearchEngine.get_search_engine("course_info")


def written(write, items):
    """Returns once a search would see the change."""
    if not KEY:
        return write(items, refresh=True)
    write(items)
    client = meilisearch.get_meilisearch_client()
    newest = client.get_tasks({"indexUids": [f"{PREFIX}_course_info"], "limit": 1}).results[0]
    assert client.wait_for_task(newest.uid, timeout_in_ms=600_000).status == "succeeded"
    return None


def document(course):
    key = f"course-v1:{''.join(filter(str.isalnum, course['org']))}+{course['id']}+run"
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return {
        "id": key,
        "course": key,
        "content": {"display_name": course["title"], "overview": course["description"], "number": course["code"]},
        "number": course["code"],
        "org": course["org"],
        "language": "en",
        "modes": ["audit"],
        "catalog_visibility": "both" if course["listed"] else "none",
        **{name: today + timedelta(days) for name, days in course["days"].items()},
    }


def publish(courses):
    documents = list(map(document, courses))
    written(engine().index, documents)
    return [one["id"] for one in documents]


def withdraw(key):
    written(engine().remove, [key])


def rebuild(courses):
    if KEY:
        client = meilisearch.get_meilisearch_client()
        client.wait_for_task(client.delete_index(f"{PREFIX}_course_info").task_uid, timeout_in_ms=60_000)
        meilisearch.create_indexes()
    else:
        engine()._es.indices.delete(index=f"{PREFIX}_course_info")
        cache.clear()  # it holds the old index's mapping
    return publish(courses)


def search(view, form):
    reply = Client().post(reverse(view), form)
    return reply.status_code, reply.json()


def to_clean_up(key):
    """Studio asks for a deleted course's documents with no text, and removes every hit."""
    return [hit["data"]["id"] for hit in engine().search(field_dictionary={"course": key})["results"]]


warnings.filterwarnings("ignore", "Elasticsearch built-in security")
call_command("migrate", verbosity=0)
tracker.register_tracker(tracker.Tracker())
answer(publish, withdraw, rebuild, search, to_clean_up)
