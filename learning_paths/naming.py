"""The names of terms, as far as a learner may be told them."""

from collections.abc import Sequence

from learning_paths.syllabus import Syllabus
from search_core.view import CatalogueView


class Naming:
    def __init__(self, syllabus: Syllabus, view: CatalogueView) -> None:
        self._syllabus, self._view = syllabus, view

    def label(self, need: tuple[int, ...]) -> str:
        return " or ".join(dict.fromkeys(self.names(need)))

    def names(self, terms: Sequence[int]) -> list[str]:
        return [self._syllabus.labels[term] for term in terms if self.may_name(term)]

    def may_name(self, term: int) -> bool:
        """A term may be a hidden course's id, code or title, or be spelt in words that only such a course uses."""
        syllabus, view = self._syllabus, self._view
        if term < syllabus.subject_count:  # which is there whatever the courses
            return True
        label, is_taught = syllabus.labels[term], bool(view.visible[syllabus.teachers(term)[0]].any())
        if syllabus.is_course(term):
            return is_taught
        titled = [] if is_taught else view.bundle.suggestions.titled(label)
        return view.has_words(label) and (not titled or bool(view.visible[titled].any()))
