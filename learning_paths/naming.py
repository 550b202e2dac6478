"""The names of terms, as far as a learner may be told them."""

from collections.abc import Sequence

from learning_paths.syllabus import Syllabus
from search_core.course import Course
from search_core.view import CatalogueView


class Naming:
    def __init__(self, syllabus: Syllabus, view: CatalogueView) -> None:
        self._syllabus, self._view = syllabus, view

    def label(self, need: tuple[int, ...]) -> str:
        return " or ".join(dict.fromkeys(self.names(need)))

    def names(self, terms: Sequence[int]) -> list[str]:
        return [self.name(term) for term in terms if self.may_name(term)]

    def name(self, term: int) -> str:
        if (course := self.course(term)) is None:
            return self._syllabus.labels[term]
        return f"{course.title} ({course.code})" if course.code else course.title

    def course(self, term: int) -> Course | None:
        """A visible run of the course that the term stands for, if it stands for one."""
        if not self._syllabus.is_course(term):
            return None
        rows = self._view.only_visible(self._syllabus.teachers(term)[0])
        return self._view.course(int(rows[0])) if len(rows) else None

    def is_taught(self, term: int) -> bool:
        return bool(self._view.visible[self._syllabus.teachers(term)[0]].any())

    def may_name(self, term: int) -> bool:
        """A term may be a hidden course's id, code or title, or be spelt in words that only such a course uses."""
        syllabus, view = self._syllabus, self._view
        if term < syllabus.subject_count:  # which is there whatever the courses
            return True
        label, is_taught = syllabus.labels[term], self.is_taught(term)
        if syllabus.is_course(term):
            return is_taught
        titled = [] if is_taught else view.bundle.suggestions.titled(label)
        return view.has_words(label) and (not titled or bool(view.visible[titled].any()))
