"""One index run: read, build a new bundle beside the served one, check it, promote it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from es_plugin.embedded import write_embedded
from indexer.calibration import calibrate
from indexer.documents import analyse
from indexer.embedding import embed_courses
from indexer.progress import Progress
from indexer.sources import read_sources
from search_core.analysis import Analyzer
from search_core.bundle import Bundle, model_folder
from search_core.catalogue import write_catalogue
from search_core.columns import write_columns
from search_core.course import Course
from search_core.errors import BundleError, SourceError
from search_core.home import Home, State, new_version
from search_core.inference.card import Kind
from search_core.inference.embedder import Embedder
from search_core.inference.network import Network
from search_core.inference.store import exported
from search_core.manifest import Manifest, seal
from search_core.settings import Settings, remember
from search_core.vectors import Vectors
from search_core.vocabulary import write_vocabulary


@dataclass(frozen=True)
class IndexSummary:
    version: str
    courses: int
    #: Courses whose text was new to the embedder.
    embedded: int
    removed: int
    skipped: int


def build_index(home: Home, settings: Settings, progress: Progress) -> IndexSummary:
    """Any failure leaves the served bundle and the remembered source as they were."""
    source = settings.source
    if not source.paths:
        raise SourceError("This home has no source yet. Name a file or folder: `moocsearch index SOURCE`.")
    reading = read_sources(
        [Path(path) for path in source.paths],
        mapping=source.map,
        group_by=source.group_by,
        encoding=source.encoding,
        sheet=source.sheet,
    )
    for report in reading.reports:
        progress.source_read(report)

    with home.writing():
        previous = _last_good_bundle(home)
        folder = home.bundle_folder(new_version())
        try:
            embedded = _write_bundle(reading.courses, settings, previous, folder, progress)
            bundle = Bundle(folder)
            remember(home, source=source)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        home.promote(State(folder.name, previous.folder.name if previous else None))

    return IndexSummary(
        version=folder.name,
        courses=len(bundle.courses),
        embedded=embedded,
        removed=len(set(previous.columns.ids) - set(bundle.columns.ids)) if previous else 0,
        skipped=sum(len(report.skipped) for report in reading.reports),
    )


def _last_good_bundle(home: Home) -> Bundle | None:
    """Indexing again is the remedy for a damaged bundle, so damage must not stop it."""
    try:
        state = home.state()
    except BundleError:
        return None
    for version in filter(None, (state.current, state.previous)):
        try:
            return Bundle(home.bundle_folder(version))
        except BundleError:
            continue
    return None


def _write_bundle(
    courses: Sequence[Course], settings: Settings, previous: Bundle | None, folder: Path, progress: Progress
) -> int:
    models = settings.models

    def install(name: str, kind: Kind) -> Network:
        shutil.copytree(exported(name, kind, models.precision, progress.say), model_folder(folder, kind))
        return Network.load(model_folder(folder, kind), bulk=kind == "embedder")

    embedder = Embedder(install(models.embedder, "embedder"))
    cross_encoder = install(models.cross_encoder, "cross-encoder") if models.cross_encoder else None
    embedded = embed_courses(courses, embedder, previous, folder, progress)

    progress.say("Indexing words and calibrating scores")
    documents, vocabulary = analyse(courses, Analyzer(models.stemmer))
    write_embedded(documents, folder)
    write_vocabulary(vocabulary, folder)
    write_catalogue(courses, folder)
    write_columns(courses, folder)
    manifest = Manifest(
        version=folder.name,
        created=datetime.now(UTC).replace(microsecond=0),
        sources=settings.source.paths,
        courses=len(courses),
        stemmer=models.stemmer,
        embedder=embedder.card,
        cross_encoder=cross_encoder.card if cross_encoder else None,
        calibration=calibrate(Vectors(folder), embedder, cross_encoder),
    )
    seal(manifest, folder)
    return embedded
