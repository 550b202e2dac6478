"""Works out the terms and vectors of a few courses, as an index run would for the served bundle."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec.structs import replace

from indexer.detection import written_languages
from indexer.documents import analyse, zones
from indexer.languages import language_code
from indexer.substance import detail, placeholder
from indexer.word_forms import stemming_languages
from search_core.analysis import fold
from search_core.bundle import Bundle, model_folder
from search_core.course import Course, passage_places, with_passages
from search_core.coverage import places_in
from search_core.edits.edit import Prepared, Recipe
from search_core.inference.embedder import Embedder
from search_core.inference.lazy import LazyEmbedder
from search_core.inference.network import Network
from search_core.multilingual import COURSE_TOKENS, course_opening
from search_core.vectors import Vector


class Preparer:
    """It serves every bundle with one `Recipe`, and loads each model when a text first needs it."""

    def __init__(self, bundle: Bundle, multilingual: LazyEmbedder | None) -> None:
        self.recipe = Recipe.of(bundle.manifest)
        self._multilingual = multilingual
        self._embedder: Embedder | None = None
        self._language_code = language_code(self.recipe.stemmer)

    def prepare(self, bundle: Bundle, courses: Sequence[Course]) -> list[tuple[Course, Prepared]]:
        """Each course comes back with the places of its passages, and with its language if it stated none."""
        recipe, separate = self.recipe, self.recipe.separate_fields
        with ThreadPoolExecutor(1) as pool:  # embedding leaves the interpreter free
            embedding = pool.submit(self._embedded, bundle, courses)
            written = written_languages(courses, self._language_code)
            documents = analyse(courses, stemming_languages(written, recipe.stemmer), bundle.analyzer, separate)
            multilingual = [self._multilingual_vector(bundle, course).tobytes() for course in courses]
        done = []
        for at, (course, vectors) in enumerate(embedding.result()):
            prepared = Prepared(
                recipe,
                documents[at],
                places=places_in(*zones(documents[at], separate)),
                vectors=vectors.tobytes(),
                multilingual=multilingual[at],
                placeholder=placeholder(fold(course.title)),
                detail=detail(course),
            )
            done.append((with_known_language(course, bundle, written[at]), prepared))
        return done

    def _embedded(self, bundle: Bundle, courses: Sequence[Course]) -> list[tuple[Course, Vector]]:
        if bundle.manifest.pending:  # the index run prepares these edits again as it ends
            return [(course, np.zeros((2, bundle.vectors.width), np.int8)) for course in courses]
        found = {at: own for at, one in enumerate(courses) if (own := _as_embedded_before(bundle, one))}
        if len(found) < len(courses):
            embedder = self._embedder = self._embedder or Embedder(
                Network.load(model_folder(bundle.folder, "embedder"))
            )
            passages = {at: embedder.passages(one) for at, one in enumerate(courses) if at not in found}
            texts = {at: [courses[at].title, *own.texts] for at, own in passages.items()}
            vectors = embedder.documents([text for own in texts.values() for text in own])
            for at, rows in zip(texts, np.split(vectors, np.cumsum(list(map(len, texts.values())))[:-1]), strict=True):
                found[at] = with_passages(courses[at], passages[at].places), rows
        return [found[at] for at in range(len(courses))]

    def _multilingual_vector(self, bundle: Bundle, course: Course) -> Vector:
        if bundle.multilingual is None or self._multilingual is None:
            return np.empty(0, np.int8)
        row, text = bundle.columns.row_of.get(course.id), course_opening(course)
        if row is not None and course_opening(bundle.courses[row]) == text and bundle.multilingual.of_course(row).any():
            return bundle.multilingual.of_course(row)
        return self._multilingual.document(text, COURSE_TOKENS)


def with_known_language(course: Course, bundle: Bundle, written: str = "") -> Course:
    """For one that states none. A whole catalogue shows a short text's language better than the text alone does."""
    if course.language:
        return course
    row = _row_with_text(course, bundle)
    return replace(course, language=written if row is None else bundle.courses[row].language)


def _as_embedded_before(bundle: Bundle, course: Course) -> tuple[Course, Vector] | None:
    """A new price or date needs no model."""
    if (row := _row_with_text(course, bundle)) is None or not (vectors := bundle.vectors.of_course(row)).any():
        return None
    return with_passages(course, passage_places(bundle.courses[row])), vectors


def _row_with_text(course: Course, bundle: Bundle) -> int | None:
    """The course's own, if its text is the same there."""
    if (row := bundle.columns.row_of.get(course.id)) is None:
        return None
    old = bundle.courses[row]
    return row if (old.title, old.description) == (course.title, course.description) else None
