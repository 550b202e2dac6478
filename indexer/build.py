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

from msgspec.structs import replace

from es_plugin.cluster.generations import Generations, document_count
from es_plugin.embedded import write_embedded
from es_plugin.opening import open_engine
from indexer.calibration import calibrate
from indexer.catalogue import Catalogue, digest_of_inputs, read_catalogue
from indexer.early import is_worth_an_early_bundle, write_early_tables
from indexer.embedding import embed_courses
from indexer.enrichment import enrich
from indexer.guards import check_hiding, check_loss
from indexer.kept_vectors import KeepingEmbedder, discard_kept_vectors
from indexer.knowledge.supply import has_all_answers
from indexer.models import exported_identities, has_same_vectors, install_model
from indexer.multilingual import with_texts, write_multilingual
from indexer.progress import Progress, alongside
from indexer.substance import measure_substance
from indexer.wording import Wording
from promotion.drafting import drafting
from promotion.history import served_versions
from promotion.switching import promote
from search_core.bundle import Bundle, installed_card, model_folder
from search_core.columns import write_columns
from search_core.course import Course, with_passages
from search_core.errors import BundleError, EngineError
from search_core.home import Home
from search_core.inference.card import Kind, ModelCard
from search_core.inference.device import bulk_runner, choose_device
from search_core.learned import Learned
from search_core.manifest import PENDING, Calibration, Fit, Manifest, Placement, seal
from search_core.records import write_records
from search_core.rules import Rules, read_rules
from search_core.settings import Settings, load_settings, remembering
from search_core.vectors import Vectors
from search_core.visibility import idle_rules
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
    #: Nothing had changed, so `version` is the bundle that was served already.
    unchanged: bool = False


@dataclass(frozen=True)
class _Run:
    """What the bundles of one run have in common."""

    home: Home
    #: As they were on the disk, and with the command's options.
    loaded: Settings
    settings: Settings
    progress: Progress
    catalogue: Catalogue
    cluster: Generations | None
    #: The `digest_of_inputs`.
    inputs: str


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
    """Any failure leaves the served bundle and the remembered source as they were, or else as an early bundle did.

    Settings and source are read under the lock, so a run that starts as another ends cannot undo it.
    """
    with home.writing():
        loaded = load_settings(home)
        settings, rules = with_options(loaded), read_rules(home.rules_file)
        catalogue = read_catalogue(home, settings, rules, progress)
        with drafting(home, settings.engine, progress.say) as folder:
            summary = _build(home, loaded, settings, rules, catalogue, folder, progress, refit, force)
        catalogue.intake.settle()
        discard_kept_vectors(home)
        for line in idle_rules(Bundle.current(home), rules) if rules != Rules() else ():
            progress.say(f"A rule in {home.rules_file} matches nothing. {line}")
        return summary


def _build(
    home: Home,
    loaded: Settings,
    settings: Settings,
    rules: Rules,
    catalogue: Catalogue,
    folder: Path,
    progress: Progress,
    refit: bool,
    force: bool,
) -> IndexSummary:
    courses, engine = catalogue.courses, settings.engine
    last, history = _last_good_bundle(home)
    if last and not force:
        deleted = catalogue.intake.deletes_since(last.manifest.last_edit)
        check_loss(last.manifest, settings.source.paths, len(courses) + deleted)
        check_hiding(last, rules, courses, catalogue.columns)
    cluster = Generations(engine.urls, engine, home.owner()) if engine.urls else None
    placement = cluster.plan(folder.name) if cluster else None
    run = _Run(home, loaded, settings, progress, catalogue, cluster, digest_of_inputs(catalogue, settings, placement))
    previous = last if last and not last.manifest.pending else None
    is_current = last is not None and _serves_these_inputs(run, last)
    if previous and is_current and not (refit or force) and _would_come_out_alike(run, previous):
        with remembering(home, loaded, settings):  # such as another way to log in
            home.note_unchanged(run.inputs)
        return IndexSummary(previous.folder.name, len(courses), 0, 0, catalogue.skipped, unchanged=True)

    wording = Wording(courses, catalogue.separate, settings.models.stemmer)
    # A server may still hold a full bundle that has since been damaged, and must not be given less.
    has_had_none = not previous if last else not home.state_file.exists()
    if has_had_none and not is_current and is_worth_an_early_bundle(courses):
        _serve_early_bundle(run, wording)
    try:
        embedded = _serve_full_bundle(run, wording, previous, history, placement, refit, folder)
    except BaseException:
        if has_had_none and served_versions(home):
            progress.say("Searches by words and spelling still work. Run `moocsearch index` to go on from here.")
        raise
    removed = len(set(last.columns.ids) - {course.id for course in courses}) if last else 0
    return IndexSummary(folder.name, len(courses), embedded, removed, catalogue.skipped)


def _last_good_bundle(home: Home) -> tuple[Bundle | None, list[str]]:
    """Also gives the versions from that one back.

    Indexing again is the remedy for a damaged bundle, so damage must not stop it, nor lose what was learned.
    """
    versions = list(dict.fromkeys((*served_versions(home), *home.versions())))
    for at, version in enumerate(versions):
        with suppress(BundleError):
            return Bundle(home.bundle_folder(version)), versions[at:]
    return None, []


def _serves_these_inputs(run: _Run, bundle: Bundle) -> bool:
    if bundle.manifest.inputs != run.inputs or served_versions(run.home)[:1] != (bundle.folder.name,):
        return False
    try:
        open_engine(bundle, run.settings.engine)
    except EngineError:
        return False
    return True


def _would_come_out_alike(run: _Run, bundle: Bundle) -> bool:
    """Whether what the digest of the inputs leaves out is the same too."""
    same_models = bundle.manifest.exports == exported_identities(run.settings.models, run.progress)
    return same_models and has_all_answers(run.settings, run.home.path)


def _serve_early_bundle(run: _Run, wording: Wording) -> None:
    run.progress.say("Indexing words, so that searches can start")
    with drafting(run.home, run.settings.engine, run.progress.say) as folder, ThreadPoolExecutor(1) as pool:
        folder.mkdir(parents=True)
        analysing = pool.submit(wording.analyse_elsewhere)
        write_early_tables(wording, folder)
        _write_courses(run, wording, wording.courses, folder)
        analysing.result()
        placement = replace(run.cluster.plan(folder.name), searches_vectors=False) if run.cluster else None
        _serve(run, wording, wording.courses, _manifest(run, folder, placement), folder, ())
    run.progress.searchable(folder.name)


def _serve_full_bundle(
    run: _Run,
    wording: Wording,
    previous: Bundle | None,
    history: Sequence[str],
    placement: Placement | None,
    refit: bool,
    folder: Path,
) -> int:
    """Gives the number of courses that were embedded."""
    home, progress, courses, models = run.home, run.progress, wording.courses, run.settings.models
    exports, device = exported_identities(models, progress), choose_device(models.device)
    for kind in get_args(Kind):
        install_model(kind, models, previous, folder, progress)
    embedder = KeepingEmbedder(bulk_runner(model_folder(folder, "embedder"), device), home, progress)
    learned = previous.learned if previous else Learned()
    lender = previous if previous and has_same_vectors(previous.manifest.embedder, embedder.card, models) else None
    with ThreadPoolExecutor(1) as pool:  # embedding leaves the interpreter free
        analysing = pool.submit(lambda: (wording.corpus, wording.documents))
        import_keybert = partial(pool.submit, import_module, "keybert")  # which takes seconds
        embedded = embed_courses(courses, embedder, lender, folder, progress, import_keybert)
    analysing.result()
    vectors = Vectors(folder)
    # Most steps of enrichment keep one core busy. On a GPU the other model takes seconds, and has no need of the rest.
    other_model = partial(write_multilingual, courses, models, previous, home, folder)
    with alongside(other_model, progress, at_once=device == "cpu") as multilingual:
        enrichment = enrich(
            wording,
            vectors,
            embedder,
            lambda texts: with_texts(folder, multilingual(), device, texts),
            lender,
            learned,
            run.settings,
            refit,
            home,
            progress,
        )
        progress.say("Indexing words and calibrating scores")
        enrichment.write(folder)
        _write_courses(run, wording, list(map(with_passages, enrichment.courses, embedded.places)), folder)
        WordCounts.of(wording.documents).write(folder)
        manifest = replace(
            _manifest(run, folder, placement),
            pending=(),
            exports=exports,
            embedder=embedder.card,
            query_encoder=installed_card(folder, "query-encoder"),
            cross_encoder=installed_card(folder, "cross-encoder"),
            calibration=calibrate(vectors, folder),
            fit=enrichment.fit,
            multilingual=multilingual(),
        )
    _serve(run, wording, enrichment.courses, manifest, folder, history)
    return embedded.fresh


def _manifest(run: _Run, folder: Path, placement: Placement | None) -> Manifest:
    """An early bundle's. A full one adds what its models give."""
    settings, catalogue = run.settings, run.catalogue
    return Manifest(
        version=folder.name,
        created=datetime.now(UTC).replace(microsecond=0),
        sources=settings.source.paths,
        inputs=run.inputs,
        last_edit=catalogue.intake.last_edit,
        courses=len(catalogue.courses),
        stemmer=settings.models.stemmer,
        cluster=placement,
        site=catalogue.site,
        exact_forms=True,
        separate_fields=catalogue.separate,
        pending=tuple(PENDING),
        embedder=ModelCard(settings.models.embedder, "embedder", max_tokens=0, pad_id=0),
        cross_encoder=None,
        calibration=Calibration(cosine_mean=0, cosine_spread=1, threshold=2, nonsense_threshold=2, rerank_spread=1),
        fit=Fit(0, 0, None),
    )


def _write_courses(run: _Run, wording: Wording, courses: Sequence[Course], folder: Path) -> None:
    """The vectors are written first."""
    wording.write(folder)
    run.catalogue.reading.write(folder)
    measure_substance(courses, Vectors(folder)).write(folder)
    write_records(courses, folder, "courses")
    write_columns(courses, folder)


def _serve(
    run: _Run, wording: Wording, courses: Sequence[Course], manifest: Manifest, folder: Path, history: Sequence[str]
) -> None:
    """Writes the terms, to the bundle or to its cluster, and promotes it."""
    placement, documents = manifest.cluster, wording.documents
    with ThreadPoolExecutor(1) as pool:  # tantivy leaves the interpreter free
        places = pool.submit(lambda: wording.term_places.write(folder))
        if placement is None:
            write_embedded(documents, folder)
    places.result()
    seal(manifest, folder)
    if run.cluster and placement:
        vectors = Vectors(folder)
        with run.progress.counting(f"Writing to {placement}", document_count(placement, vectors)) as advance:
            run.cluster.write(placement, courses, documents, vectors, advance)
    # The settings come first, since a running server needs them to reach a new cluster.
    with remembering(run.home, run.loaded, run.settings):
        promote(run.home, run.settings, folder.name, history)
