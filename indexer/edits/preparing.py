"""Works out the terms and vectors of a few courses, as an index run would for the served bundle."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from indexer.detection import written_languages
from indexer.documents import analyse, zones
from indexer.languages import language_code
from indexer.substance import detail, placeholder
from indexer.word_forms import stemming_languages
from search_core.analysis import fold
from search_core.bundle import Bundle, model_folder
from search_core.course import Course, course_text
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

    def prepare(self, bundle: Bundle, courses: Sequence[Course]) -> tuple[list[str], list[Prepared]]:
        """Also gives the language that each course is written in."""
        recipe, separate = self.recipe, self.recipe.separate_fields
        with ThreadPoolExecutor(1) as pool:  # embedding leaves the interpreter free
            embedding = pool.submit(self._vectors, bundle, courses)
            written = written_languages(courses, self._language_code)
            documents = analyse(courses, stemming_languages(written, recipe.stemmer), bundle.analyzer, separate)
            multilingual = [self._multilingual_vector(bundle, course) for course in courses]
        return written, [
            Prepared(
                recipe,
                document,
                places_in(*zones(document, separate)),
                vectors.tobytes(),
                other.tobytes(),
                placeholder(fold(course.title)),
                detail(course),
            )
            for course, document, vectors, other in zip(
                courses, documents, embedding.result(), multilingual, strict=True
            )
        ]

    def _vectors(self, bundle: Bundle, courses: Sequence[Course]) -> list[Vector]:
        found = {at: own for at, one in enumerate(courses) if (own := _served_vectors(bundle, one)) is not None}
        if len(found) < len(courses):
            embedder = self._embedder = self._embedder or Embedder(
                Network.load(model_folder(bundle.folder, "embedder"))
            )
            texts = {at: [one.title, *embedder.passages(one)] for at, one in enumerate(courses) if at not in found}
            vectors = embedder.documents([text for own in texts.values() for text in own])
            found |= zip(texts, np.split(vectors, np.cumsum(list(map(len, texts.values())))[:-1]), strict=True)
        return [found[at] for at in range(len(courses))]

    def _multilingual_vector(self, bundle: Bundle, course: Course) -> Vector:
        if bundle.multilingual is None or self._multilingual is None:
            return np.empty(0, np.int8)
        row, text = bundle.columns.row_of.get(course.id), course_opening(course)
        if row is not None and course_opening(bundle.courses[row]) == text and bundle.multilingual.of_course(row).any():
            return bundle.multilingual.of_course(row)
        return self._multilingual.document(text, COURSE_TOKENS)


def _served_vectors(bundle: Bundle, course: Course) -> Vector | None:
    """A new price or date needs no model."""
    if (row := bundle.columns.row_of.get(course.id)) is None:
        return None
    old, vectors = bundle.courses[row], bundle.vectors.of_course(row)
    return vectors if (old.title, course_text(old)) == (course.title, course_text(course)) and vectors.any() else None
