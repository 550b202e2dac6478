"""One index run: read, build a new bundle beside the served one, check it, promote it."""

import gc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import get_args

from es_plugin.cluster.generations import Generations, document_count
from es_plugin.embedded import write_embedded
from es_plugin.engine import Document
from es_plugin.site.index import is_url
from indexer.calibration import calibrate
from indexer.detection import language_use, with_languages, written_languages
from indexer.documents import analyse, zones
from indexer.edits.intake import Intake
from indexer.edits.records import Reading
from indexer.embedding import embed_courses
from indexer.enrichment import enrich
from indexer.guards import check_hiding, check_loss
from indexer.languages import language_code
from indexer.models import install_model
from indexer.multilingual import write_multilingual
from indexer.progress import Progress
from indexer.site_source import read_site
from indexer.sources import LoadedSources, read_sources
from indexer.substance import measure_substance
from indexer.word_forms import build_word_forms, stemming_languages
from promotion.drafting import drafting
from promotion.history import served_versions
from promotion.switching import promote
from search_core.analyzer import Analyzer
from search_core.bundle import Bundle, installed_card, model_folder
from search_core.columns import write_columns
from search_core.corpus import Corpus
from search_core.course import Course
from search_core.coverage import TermPlaces
from search_core.errors import BundleError, SourceError
from search_core.home import Home
from search_core.inference.card import Kind
from search_core.inference.device import bulk_runner, choose_device
from search_core.inference.embedder import Embedder
from search_core.learned import Learned
from search_core.manifest import Manifest, Placement, SiteCopy, seal
from search_core.records import write_records
from search_core.rules import Rules, load_rules
from search_core.searched_fields import fields_to_separate
from search_core.settings import Settings, load_settings, remembering
from search_core.vectors import Vectors
from search_core.visibility import idle_rules, private_columns
from search_core.word_counts import WordCounts

#: Python's default is hundreds or thousands. See `_collecting_seldom`.
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@dataclass(frozen=True)
class IndexSummary:
    version: str
    courses: int
    #: Courses whose text was new to the embedder.
    embedded: int
    removed: int
    skipped: int


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A run makes millions of objects that last, and walking them over and over would take a tenth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_seldom()
def build_index(
    home: Home,
    with_options: Callable[[Settings], Settings],
    progress: Progress,
    *,
    refit: bool = False,
    force: bool = False,
) -> IndexSummary:
    """Any failure leaves the served bundle and the remembered source as they were.

    Settings and source are read under the lock, so a run that starts as another ends cannot undo it.
    """
    with home.writing():
        loaded = load_settings(home)
        return _build(home, loaded, with_options(loaded), progress, refit, force)


def _build(
    home: Home, loaded: Settings, settings: Settings, progress: Progress, refit: bool, force: bool
) -> IndexSummary:
    rules = load_rules(home)
    intake = Intake(home, settings.source.paths)
    sources, site = _read(settings)
    for report in sources.reports:
        progress.source_read(report)
    written = written_languages(sources.courses, language_code(settings.models.stemmer))
    sources = LoadedSources(intake.applied(with_languages(sources.courses, written)), sources.reports)
    written = written_languages(sources.courses, language_code(settings.models.stemmer))
    kept = list(dict.fromkeys(name for course in sources.courses for name in course.extra))
    private = private_columns(kept, rules, settings.search.added_facets)
    progress.columns_kept(kept, private, home.rules_file)
    separate = fields_to_separate(settings.search, kept, private)

    engine = settings.engine
    with drafting(home, engine, progress.say) as folder:
        previous, history = _last_good_bundle(home)
        if previous and not force:
            check_loss(previous.manifest, settings.source.paths, len(sources.courses))
            check_hiding(previous, rules, sources.courses, kept)
        cluster = Generations(engine.urls, engine, home.owner()) if engine.urls else None
        placement = cluster.plan(folder.name) if cluster else None
        embedded, courses, documents = _write_bundle(
            sources,
            intake.last_edit,
            written,
            separate,
            home,
            settings,
            previous,
            placement,
            site,
            refit,
            folder,
            progress,
        )
        if cluster and placement:
            vectors = Vectors(folder)
            with progress.counting(f"Writing to {placement}", document_count(placement, vectors)) as advance:
                cluster.write(placement, courses, documents, vectors, advance)
        # The settings come first, since a running server needs them to reach a new cluster.
        with remembering(home, loaded, settings):
            promote(home, settings, folder.name, history)
        intake.settle()
        for line in idle_rules(Bundle(folder), rules) if rules != Rules() else ():
            progress.say(f"A rule in {home.rules_file} matches nothing. {line}")

    return IndexSummary(
        version=folder.name,
        courses=len(sources.courses),
        embedded=embedded,
        removed=len(set(previous.columns.ids) - {course.id for course in sources.courses}) if previous else 0,
        skipped=sum(len(report.skipped) for report in sources.reports),
    )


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


def _last_good_bundle(home: Home) -> tuple[Bundle | None, list[str]]:
    """Also gives the versions from that one back.

    Indexing again is the remedy for a damaged bundle, so damage must not stop it, nor lose what was learned.
    """
    versions = list(dict.fromkeys((*served_versions(home), *home.versions())))
    for at, version in enumerate(versions):
        with suppress(BundleError):
            return Bundle(home.bundle_folder(version)), versions[at:]
    return None, []


def _write_bundle(
    sources: LoadedSources,
    last_edit: int,
    written: Sequence[str],
    separate: tuple[str, ...],
    home: Home,
    settings: Settings,
    previous: Bundle | None,
    placement: Placement | None,
    site: SiteCopy | None,
    refit: bool,
    folder: Path,
    progress: Progress,
) -> tuple[int, list[Course], list[Document]]:
    """Gives the number of courses that were embedded, the enriched courses, and their terms."""
    courses, models = sources.courses, settings.models
    for kind in get_args(Kind):
        install_model(kind, models, previous, folder, progress)
    embedder = Embedder(bulk_runner(model_folder(folder, "embedder"), choose_device(models.device)))
    learned = previous.learned if previous else Learned()
    multilingual = write_multilingual(courses, models, previous, folder, progress) if models.multilingual else None
    if previous and previous.manifest.embedder.identity != embedder.card.identity:
        previous = None
    with ThreadPoolExecutor(1) as pool:  # embedding leaves the interpreter free
        corpus = pool.submit(Corpus, courses)
        analysed = pool.submit(_analysed, courses, written, separate, models.stemmer, folder)
        import_keybert = partial(pool.submit, import_module, "keybert")  # which takes seconds
        embedded = embed_courses(courses, embedder, previous, folder, progress, import_keybert)
    vectors = Vectors(folder)
    enrichment = enrich(
        courses, written, corpus.result(), vectors, embedder, previous, learned, settings, refit, home, progress
    )
    enrichment.write(folder)
    language_use(corpus.result(), written, language_code(models.stemmer)).write(folder)
    courses = enrichment.courses

    progress.say("Indexing words and calibrating scores")
    documents = analysed.result()
    if placement is None:
        write_embedded(documents, folder)
    TermPlaces.of(zones(one, separate) for one in documents).write(folder)
    measure_substance(courses, vectors).write(folder)
    write_records(map(embedder.outlined, courses), folder, "courses")
    write_columns(courses, folder)
    Reading.of(sources.reports).write(folder)
    WordCounts.of(documents).write(folder)
    manifest = Manifest(
        version=folder.name,
        created=datetime.now(UTC).replace(microsecond=0),
        sources=settings.source.paths,
        courses=len(courses),
        stemmer=models.stemmer,
        embedder=embedder.card,
        query_encoder=installed_card(folder, "query-encoder"),
        cross_encoder=installed_card(folder, "cross-encoder"),
        multilingual=multilingual,
        calibration=calibrate(vectors, folder),
        fit=enrichment.fit,
        cluster=placement,
        site=site,
        exact_forms=True,
        last_edit=last_edit,
        separate_fields=separate,
    )
    seal(manifest, folder)
    return embedded, courses, documents


def _analysed(
    courses: Sequence[Course], written: Sequence[str], separate: Sequence[str], stemmer: str, folder: Path
) -> list[Document]:
    """Also writes the forms of the courses' words."""
    languages = stemming_languages(written, stemmer)
    forms = build_word_forms(courses, languages, separate, stemmer)
    forms.write(folder)
    return analyse(courses, languages, Analyzer(stemmer, forms.simplified), separate)
