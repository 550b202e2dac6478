"""Which of a course's fields and columns the word search reads, and how much each weighs.

By default they share three fields of the engine. One that the settings name leaves those for a field of its own, so
naming it takes a reindex, and changing its weight does not.
"""

from collections.abc import Collection, Iterable, Mapping

from search_core.analysis import fold, words
from search_core.bundle import Bundle
from search_core.course import Course
from search_core.errors import SettingsError
from search_core.filters import find_field
from search_core.lists import cell_labels
from search_core.ragged import Rows
from search_core.settings import Search
from search_core.view import CatalogueView

#: In the order in which they share the engine's field `tags`.
TAG_FIELDS = ("subjects", "skills", "code", "org", "instructors")
#: Against 1 for the text. Tags are few and often noisy, and BM25 would make much of a match in so short a field.
TAG_WEIGHT = 0.15
_USUAL_WEIGHTS = {"title": 1.0, "description": 1.0, **dict.fromkeys(TAG_FIELDS, TAG_WEIGHT)}
_COURSE_FIELDS = (*_USUAL_WEIGHTS, "level", "language", "availability", "id", "url")


def fields_to_separate(search: Search, columns: Collection[str], private: Collection[str]) -> tuple[str, ...]:
    """Those that need a field of their own. `columns` are the source's other columns, and some of them `private`."""
    known, seen = _known(columns), set[str]()
    for setting, named in (("fields", search.fields), ("private_fields", search.private_fields)):
        for name, weight in named.items():
            if (field := find_field(name, known)) is None:
                raise SettingsError(
                    f"search.{setting} names {name!r}, which is no field and no column with values. "
                    f"Use one of: {', '.join(known)}."
                )
            if field in seen:
                raise SettingsError(f"search.fields and search.private_fields name {field!r} twice. Keep one.")
            if weight and setting == "fields" and _is_withheld(field, private):
                raise SettingsError(
                    f"search.fields names the private column {field!r}, which is not searched. Publish it in "
                    "rules.toml, or move it to search.private_fields to search it without showing it."
                )
            seen.add(field)
    chosen = _chosen_weights(search, known, private)
    return tuple(field for field, weight in chosen.items() if weight or field in _USUAL_WEIGHTS)


def separate_weights(bundle: Bundle, search: Search, private: Collection[str]) -> dict[str, float]:
    """Of the bundle's separate fields that are searched now. A column drops out once it is unnamed or made private."""
    weights = _USUAL_WEIGHTS | _chosen_weights(search, _known(bundle.extra_columns), private)
    return {field: weights[field] for field in bundle.manifest.separate_fields if weights.get(field)}


def field_text(course: Course, field: str) -> str:
    return ", ".join(cell_labels(getattr(course, field) if field in _COURSE_FIELDS else course.extra.get(field)))


def added_words(view: CatalogueView, fields: Iterable[str], rows: Rows) -> set[str]:
    """The words that a search finds in these fields of the visible ones of the rows, and that the vocabulary lacks."""
    if not (added := [field for field in fields if field not in _USUAL_WEIGHTS]):
        return set()
    courses = view.stored_courses(rows)
    runs = {run for course in courses for field in added for run in field_text(course, field).split()}
    return {word for run in runs for word in map(fold, words(run)) if not view.vocabulary.count(word)}


def _known(columns: Collection[str]) -> list[str]:
    return list(dict.fromkeys((*_COURSE_FIELDS, *columns)))


def _is_withheld(field: str, private: Collection[str]) -> bool:
    return field in private and field not in _COURSE_FIELDS


def _chosen_weights(search: Search, known: Collection[str], private: Collection[str]) -> dict[str, float]:
    def resolved(named: Mapping[str, float]) -> dict[str, float]:
        return {field: weight for name, weight in named.items() if (field := find_field(name, known))}

    public = {field: weight for field, weight in resolved(search.fields).items() if not _is_withheld(field, private)}
    return public | resolved(search.private_fields)
