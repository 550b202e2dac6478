"""Tells when nothing really fits a query, so that its nearest courses are not shown as though they were answers."""

from course_ranking.constraints import ALL_WORDS
from course_ranking.features import FeatureMatrix
from course_ranking.merchandising import PINNED
from course_ranking.preference_fit import meeting_all
from search_core.analysis import fold, singular
from search_core.rewrite import Rewrite, Slot
from search_core.view import CatalogueView

#: Deviations above chance at which a course is on the subject though it lacks some of the words.
_CLOSE = 3.0
#: The same where no course has one of the words. The model then goes partly by its letters, and finds "archaeology"
#: close to "archery".
_CLOSE_WITHOUT_WORD = 3.5
#: A foreign query's words are seldom in the catalogue, so their absence says nothing.
_CLOSE_ACROSS_LANGUAGES = 3.5
_CERTAIN = (PINNED.name, "code_match", "title_match", "learned_boost")
_NAMES = ("provider", "person")
#: A course is about a query if its title and first lines have this `opening_coverage`, which is most of the words.
_ABOUT = 0.5


def is_approximate(rewrite: Rewrite, matrix: FeatureMatrix, view: CatalogueView) -> bool:
    if not rewrite.text or not len(matrix.rows):
        return False
    names, fits = [one for one in rewrite.preferences if one.kind in _NAMES], matrix.column(ALL_WORDS.name) > 0
    if (fits.any() and not names) or any(matrix.column(name).max() > 0 for name in _CERTAIN):
        return False
    slots = [slot for clause in rewrite.clauses for slot in clause.slots if not slot.optional]
    bar = _CLOSE if all(_is_in_catalogue(slot, view) for slot in slots) else _CLOSE_WITHOUT_WORD
    fits |= matrix.column("passage_similarity") >= bar
    fits |= matrix.column("multilingual_similarity") >= _CLOSE_ACROSS_LANGUAGES
    return not meeting_all(names, matrix.rows[fits], view.bundle.columns).any()


def nearness(rewrite: Rewrite, matrix: FeatureMatrix) -> float | None:
    """How near the nearest course is in meaning, where none is about the query by its words or by a rule."""
    present = {feature.name for feature in matrix.features}
    if not len(matrix.rows) or rewrite.is_foreign or not present >= {"opening_coverage", "passage_similarity"}:
        return None
    if matrix.column("opening_coverage").max() >= _ABOUT or present.intersection(_CERTAIN):
        return None
    return round(float(matrix.column("passage_similarity").max()), 1)


def _is_in_catalogue(slot: Slot, view: CatalogueView) -> bool:
    word = slot.alternatives[0].text
    return len(slot.alternatives) > 1 or any(map(view.vocabulary.count, (fold(word), singular(word), f"{fold(word)}s")))
