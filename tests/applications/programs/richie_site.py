"""Richie's own CMS, indexer and course API on SQLite. It runs in Richie's environment, in the site's folder."""

import os
from datetime import timedelta
from pathlib import Path

import django
from calls import answer
from django.conf import settings
from richie.apps.courses import settings as richie_defaults

APPS = {
    "richie.apps.": ["core", "courses", "search"],
    "richie.plugins.": [
        *("glimpse", "html_sitemap", "large_banner", "lti_consumer", "nesteditem", "plain_text", "section"),
        *("simple_picture", "simple_text_ckeditor", "slider"),
    ],
    "djangocms_": ["googlemap", "link", "picture", "text_ckeditor", "video"],
    "": [
        *("richie", "cms", "dal", "dal_select2", "dj_pagination", "easy_thumbnails", "filer", "menus", "parler"),
        *("rest_framework", "sekizai", "treebeard"),
    ],
    "django.contrib.": ["admin", "auth", "contenttypes", "humanize", "messages", "sessions", "sites", "staticfiles"],
}
INSTALLED = [prefix + name for prefix, names in APPS.items() for name in names]
PROJECT = {
    "ALLOWED_HOSTS": ["testserver"],
    "CACHES": {name: {"BACKEND": "django.core.cache.backends.dummy.DummyCache"} for name in ("default", "search")},
    "CMS_PERMISSION": True,
    "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "richie.sqlite3"}},
    "INSTALLED_APPS": INSTALLED,
    "LANGUAGE_CODE": "en",
    "LANGUAGES": [("en", "English"), ("fr", "French")],
    "MEDIA_ROOT": str(Path("media").resolve()),
    # Making the tables from the models is many times quicker than replaying their history.
    "MIGRATION_MODULES": dict.fromkeys(name.rpartition(".")[2] for name in INSTALLED),
    "REST_FRAMEWORK": {"DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.URLPathVersioning"},
    "RICHIE_ES_CLIENT_KWARGS": {"timeout": 120},
    "RICHIE_ES_HOST": [os.environ["ENGINE_URL"]],
    "RICHIE_ES_INDICES_PREFIX": os.environ["INDEX_PREFIX"],
    "RICHIE_LMS_BACKENDS": [],
    "ROOT_URLCONF": __name__,
    "SECRET_KEY": os.urandom(16).hex(),
    "SITE_ID": 1,
    "STATIC_URL": "/static/",
    "TEMPLATES": [
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {"context_processors": ["django.template.context_processors.request"]},
        }
    ],
    "USE_TZ": True,
}
settings.configure(**{name: value for name, value in vars(richie_defaults).items() if name.isupper()} | PROJECT)
django.setup()

from cms.api import add_plugin  # noqa: E402
from cms.models import Page  # noqa: E402
from django.conf.urls.i18n import i18n_patterns  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import transaction  # noqa: E402
from django.test import Client, override_settings  # noqa: E402
from django.urls import include, path  # noqa: E402
from django.utils import timezone  # noqa: E402
from richie.apps.core.helpers import create_i18n_page  # noqa: E402
from richie.apps.courses.factories import CourseFactory, CourseRunFactory, OrganizationFactory  # noqa: E402
from richie.apps.courses.models import Organization  # noqa: E402
from richie.apps.search.apps import ES_INDICES_CLIENT  # noqa: E402
from richie.apps.search.index_manager import richie_bulk  # noqa: E402
from richie.apps.search.indexers.courses import CoursesIndexer  # noqa: E402
from richie.apps.search.utils.indexers import slice_string_for_completion  # noqa: E402

urlpatterns = [
    path("api/v<version>/", include("richie.apps.search.urls")),
    *i18n_patterns(path("", include("cms.urls"))),
]


def section(name):
    found = Page.objects.drafts().filter(reverse_id=name).first()
    return found or create_i18n_page(name, reverse_id=name, published=True)


def organisation(name):
    found = Organization.objects.filter(
        extended_object__publisher_is_draft=True, extended_object__title_set__title=name
    )
    return found.first() or OrganizationFactory(
        page_title=name, page_parent=section("organizations"), should_publish=True
    )


def dates(course):
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    return {name: today + timedelta(days) for name, days in course["days"].items()}


def publish_page(course):
    draft = CourseFactory(
        page_title=course["title"],
        page_parent=section("courses"),
        code=course["code"] or None,
        is_listed=course["listed"],
        is_self_paced=True,
        effort=[10, "hour"],
        duration=[4, "week"],
        fill_organizations=[organisation(course["org"])],
    )
    slot = draft.extended_object.placeholders.get(slot="course_description")
    add_plugin(slot, "CKEditorPlugin", "en", body=course["description"])
    CourseRunFactory(direct_course=draft, languages=["en"], **dates(course))
    draft.extended_object.publish("en")
    draft.refresh_from_db()
    return draft.public_extension


def refresh():
    ES_INDICES_CLIENT.refresh(index=f"{settings.RICHIE_ES_INDICES_PREFIX}_*")


def publish(courses):
    """Richie indexes each page as it is published."""
    with transaction.atomic():
        keys = [publish_page(course).get_es_id() for course in courses]
    refresh()
    return keys


def withdraw(key):
    Page.objects.get(pk=key).get_draft_object().unpublish("en")
    refresh()


def restore(key):
    Page.objects.get(pk=key).get_draft_object().publish("en")
    refresh()


def rebuild():
    call_command("bootstrap_elasticsearch")
    refresh()


def install(courses):
    """Makes the database and the pages, and then the indices."""
    call_command("migrate", run_syncdb=True, verbosity=0)
    with override_settings(RICHIE_KEEP_SEARCH_UPDATED=False), transaction.atomic():
        keys = [publish_page(course).get_es_id() for course in courses]
    rebuild()
    return keys


def index_without_pages(courses):
    """For a catalogue too large to publish: the indexer's document of one page, with each course's texts and dates."""
    [key] = install(courses[:1])
    model = CoursesIndexer.get_es_document_for_course(Page.objects.get(pk=key).course)
    withdraw(key)
    richie_bulk(
        model
        | {
            "_id": course["id"],
            "code": course["code"] or None,
            "complete": {"en": slice_string_for_completion(course["title"])},
            "course_runs": [model["course_runs"][0] | dates(course)],
            "description": {"en": course["description"]},
            "is_listed": course["listed"],
            "organization_highlighted": {"en": course["org"]},
            "organizations_names": {"en": [course["org"]]},
            "title": {"en": course["title"]},
        }
        for course in courses
    )
    refresh()
    return [course["id"] for course in courses]


def get(route, parameters):
    reply = Client().get(f"/api/v1.0/{route}", parameters)
    return reply.status_code, reply.json()


answer(install, index_without_pages, publish, withdraw, restore, rebuild, get)
