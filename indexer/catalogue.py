"""What an index run reads, and a digest of it by which a run knows that it has nothing to do."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec.structs import replace

from es_plugin.site.index import is_url
from indexer.detection import with_languages, written_languages
from indexer.edits.intake import Intake
from indexer.edits.records import Reading
from indexer.languages import language_code
from indexer.progress import Progress
from indexer.site_source import read_site
from indexer.sources import LoadedSources, read_sources
from search_core.course import Course
from search_core.errors import SourceError
from search_core.home import Home
from search_core.manifest import Placement, SiteCopy
from search_core.rules import Rules
from search_core.searched_fields import fields_to_separate
from search_core.settings import Settings
from search_core.visibility import private_columns

#: The packages whose code and data decide what a bundle holds.
_BUILDERS = ("indexer", "concept_rl", "es_plugin", "expansion_graph", "learning_paths", "mappings", "search_core")


@dataclass(frozen=True)
class Catalogue:
    #: The source's, with the edits that hold.
    courses: list[Course]
    site: SiteCopy | None
    #: The source's columns that fill no field, and those of them that learners may not see.
    columns: list[str]
    private: tuple[str, ...]
    #: The fields and columns that each get a field of their own in the engine.
    separate: tuple[str, ...]
    skipped: int
    reading: Reading
    intake: Intake


def read_catalogue(home: Home, settings: Settings, rules: Rules, progress: Progress) -> Catalogue:
    intake = Intake(home, settings.source.paths)
    sources, site = _read(settings)
    for report in sources.reports:
        progress.source_read(report)
    courses = sources.courses
    if home.edits_file.exists():  # an edit is compared with its course as it was served, which has a language
        courses = with_languages(courses, written_languages(courses, language_code(settings.models.stemmer)))
        courses = intake.applied(courses)
        for line in intake.report():
            progress.say(line)
    columns = list(dict.fromkeys(name for course in courses for name in course.extra))
    private = private_columns(columns, rules, settings.search.added_facets)
    progress.columns_kept(columns, private, home.rules_file)
    separate = fields_to_separate(settings.search, columns, private)
    skipped = sum(len(report.skipped) for report in sources.reports)
    return Catalogue(courses, site, columns, tuple(private), separate, skipped, Reading.of(sources.reports), intake)


def digest_of_inputs(catalogue: Catalogue, settings: Settings, placement: Placement | None) -> str:
    """Of all that decides what a bundle holds, but for the models' weights, which may have yet to be fetched."""
    site = catalogue.site and replace(catalogue.site, fingerprint="")  # any write changes that, even of the same
    facts = (
        catalogue.courses,
        (site, catalogue.intake.last_edit, catalogue.reading, catalogue.private, catalogue.separate),
        (settings.source, settings.knowledge, replace(settings.models, device="auto")),
        [_digest_of_file(Path(file).expanduser()) for file in settings.knowledge.files],
        placement and (replace(placement, index=""), settings.engine.replicas),
        _digest_of_code(),
    )
    return hashlib.blake2b(msgspec.json.encode(facts), digest_size=16).hexdigest()


def _read(settings: Settings) -> tuple[LoadedSources, SiteCopy | None]:
    source = settings.source
    if not source.paths:
        raise SourceError("This home has no source yet. Name a file or folder: `moocsearch index SOURCE`.")
    if any(map(is_url, source.paths)):
        if len(source.paths) > 1:
            raise SourceError("A site's index must be a home's only source. Give the others another --home.")
        return read_site(source.paths[0], settings)
    paths = [Path(path) for path in source.paths]
    return read_sources(
        paths, mapping=source.map, group_by=source.group_by, encoding=source.encoding, sheet=source.sheet
    ), None


def _digest_of_file(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # the step that reads it says what is wrong
        return None


@cache
def _digest_of_code() -> list[str | None]:
    """A version number would not do, since nothing forces it to rise when a bundle gains a part."""
    return [_digest_of_file(path) for package in _BUILDERS for path in _files_in(Path(str(files(package))))]


def _files_in(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
