"""Checks that the served bundle is up to date."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from concept_rl.concepts import Concepts
from es_plugin.site.copying import present_state
from es_plugin.site.index import open_site_index
from es_plugin.site.profile import profile_of
from feedback_loop.reports import read_reports
from learning_paths.syllabus import Syllabus
from moocsearch.doctor.finding import Verdict
from moocsearch.installation import is_serving_only
from promotion.runs import read_runs, unresolved_failures
from search_core.bundle import Bundle
from search_core.home import Home
from search_core.manifest import in_words
from search_core.rules import Rules
from search_core.searched_fields import fields_to_separate
from search_core.settings import Search, Settings
from search_core.visibility import private_columns

#: One night may be missed.
_STALE = timedelta(days=2)
_FEATURES = {"learning paths": Syllabus.FOLDER, "concepts": Concepts.FOLDER}
_REINDEX = "Run `moocsearch index`."
_FOLLOWED = "A running proxy does so by itself."
_SCHEDULE = "Run it every night; docs/scheduling.md has three ways."


def check_source(home: Home, bundle: Bundle, settings: Settings) -> Verdict:
    manifest = bundle.manifest
    if settings.source.paths != manifest.sources:
        return "warn", f"The bundle was read from other sources than source.paths names. {_REINDEX}"
    if manifest.site:
        profile = profile_of(settings.site)
        index = open_site_index(manifest.sources[0], settings.site, profile)
        if present_state(index, profile, manifest.site).digest != manifest.site.digest:
            where = "This install cannot: use the machine that indexes." if is_serving_only() else _FOLLOWED
            return "warn", f"The site's courses have changed. {_REINDEX} {where}"
        return "ok", "The site's courses are as they were read."
    if is_serving_only():
        return "ok", "This install only serves. Check the source on the machine that indexes."
    indexed = _indexed_at(home, bundle).timestamp() + 1  # a manifest has whole seconds
    for path in map(Path, (*manifest.sources, *settings.knowledge.files)):
        if not path.exists():
            return "fail", f"{path} is missing, so the next `index` will fail. Put it back, or index another."
        if newer := next((one for one in _visible(path) if one.stat().st_mtime > indexed), None):
            return "warn", f"{newer} is newer than the bundle. {_REINDEX}"
    return "ok", "No file is newer than the bundle."


def check_age(home: Home, bundle: Bundle) -> Verdict:
    """The proxy reindexes a site whenever it changes, so such a bundle may be old and still right."""
    indexed = _indexed_at(home, bundle)
    if _is_stale(indexed) and not bundle.manifest.site:
        return "warn", f"The last `index` was on {indexed:%F}. {_SCHEDULE}"
    return "ok", f"The last `index` was at {indexed:%F %R} UTC."


def check_features(home: Home, bundle: Bundle) -> Verdict:
    if pending := in_words(bundle.manifest.pending):
        remedy = "`index` is at work on them." if home.is_being_changed() else f"Indexing stopped. {_REINDEX}"
        return "warn", f"Searches go by words and spelling. Still to come: {pending}. {remedy}"
    if lacking := [name for name, folder in _FEATURES.items() if not (bundle.folder / folder).is_dir()]:
        return "warn", f"An earlier moocsearch built the bundle without {' and '.join(lacking)}. {_REINDEX}"
    return "ok", f"The bundle has {' and '.join(_FEATURES)}."


def check_fields(bundle: Bundle, search: Search, rules: Rules) -> Verdict:
    private = private_columns(bundle.extra_columns, rules, search.added_facets)
    wanted = fields_to_separate(search, bundle.extra_columns, private)
    if changed := sorted(set(wanted) ^ set(bundle.manifest.separate_fields)):
        return "warn", f"The bundle was built with other settings for searching {', '.join(changed)}. {_REINDEX}"
    if not bundle.manifest.exact_forms:
        return "warn", f"An earlier moocsearch built the bundle, so quotes and exclusions go by stems. {_REINDEX}"
    if bundle.word_forms is None:
        return "warn", f"An earlier moocsearch built the bundle, so all words are stemmed in one language. {_REINDEX}"
    return "ok", "The bundle's words are indexed as the settings ask."


def check_refresh(home: Home, settings: Settings) -> Verdict:
    if not settings.events.enabled:
        return "ok", "There are no events to learn from."
    if not (reports := read_reports(home, 1)):
        return "warn", f"`refresh` has never run, so nothing is learned from events. {_SCHEDULE}"
    last = reports[0]
    if _is_stale(last.time):
        return "warn", f"The last `refresh` was on {last.time:%F}. {_SCHEDULE}"
    return "ok", f"The last `refresh` was at {last.time:%F %R} UTC: {last.outcome}."


def check_runs(home: Home) -> Verdict:
    if failures := unresolved_failures(read_runs(home)):
        return "warn", " ".join(f"`{run.command}` failed at {run.time:%F %R} UTC: {run.reason}" for run in failures)
    return "ok", "Neither the last `index` nor the last `refresh` failed."


def _indexed_at(home: Home, bundle: Bundle) -> datetime:
    """A refresh dates its manifest anew without reading the source, but keeps the times of the files that it copies."""
    written = min(path.stat().st_mtime for path in bundle.folder.iterdir() if path.is_file())
    built = min(bundle.manifest.created, datetime.fromtimestamp(written, UTC))
    return max(built, home.last_unchanged(bundle.manifest.inputs) or built)


def _visible(source: Path) -> Iterator[Path]:
    """Folders count too, since their time tells of a deleted file."""
    yield source
    if source.is_dir():
        for path in source.iterdir():
            if not path.name.startswith(".") and path.exists():
                yield from [path] if path.is_symlink() else _visible(path)


def _is_stale(time: datetime) -> bool:
    return datetime.now(UTC) - time > _STALE
