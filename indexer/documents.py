"""Courses to the terms that an engine indexes."""

from collections.abc import Sequence
from functools import cache
from itertools import filterfalse

from es_plugin.engine import Document, exact_field, separate_field
from indexer.compounds import COMPOUNDING, compound_parts
from search_core.analysis import is_unspaced, words
from search_core.analyzer import Analyzer
from search_core.course import Course, course_text
from search_core.searched_fields import TAG_FIELDS, field_text

#: No query has this term. It stands in an empty cell, since engines differ on whether BM25 counts an empty field.
_NOTHING = "_"


def analyse(
    courses: Sequence[Course], languages: Sequence[str], analyzer: Analyzer, separate: Sequence[str]
) -> list[Document]:
    """The `separate` fields and columns each get a field of their own, and are in no other.

    `languages` are the courses' `stemming_languages`.
    """
    # No word spans a space, and most runs between spaces have been seen before.
    stems = cache(lambda run: " ".join(analyzer.terms(run)))
    exact = cache(lambda run: " ".join(analyzer.exact_terms(run)))
    characters_of = cache(lambda run: "".join(map(analyzer.fold, filter(is_unspaced, words(run)))))

    def characters(runs: list[str]) -> list[str]:
        """A query of one character finds no pair of characters, so each is a term as well."""
        return sorted(set("".join(map(characters_of, filterfalse(str.isascii, runs)))))

    def parts(runs: list[str], language: str) -> list[str]:
        """They follow the text, so that its phrases stay whole, and have no exact form, so that quotes miss them."""
        if language not in COMPOUNDING:
            return []
        return [part for word in words(" ".join(runs)) for part in compound_parts(word, language)]

    def document(course: Course, language: str) -> Document:
        title, body, tags = (text.split() for text in _shared_texts(course, separate))
        fields = {"title": title, "body": body, "tags": tags + characters(body + tags)}
        terms = {}
        for number, field in enumerate(separate):
            runs = field_text(course, field).split()
            fields[separate_field(number)] = runs + characters(runs)
        for name, runs in fields.items():
            empty = "" if name in ("title", "body", "tags") else _NOTHING
            terms[name] = " ".join(filter(None, map(stems, runs + parts(runs, language)))) or empty
            terms[exact_field(name)] = " ".join(filter(None, map(exact, runs))) or empty
        return terms

    return list(map(document, courses, languages))


def zones(document: Document, separate: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """The terms of the title, of the title and description, and of the tags, whether or not those are `separate`."""
    title, description = (
        document[separate_field(separate.index(field))].split() if field in separate else []
        for field in ("title", "description")
    )
    return title or document["title"].split(), title + document["body"].split() + description, document["tags"].split()


def _shared_texts(course: Course, separate: Sequence[str]) -> tuple[str, str, str]:
    """The title, the body, which has the title too, and the tags."""
    title, description = ("" if field in separate else field_text(course, field) for field in ("title", "description"))
    tags = " ".join(field_text(course, field) for field in TAG_FIELDS if field not in separate)
    body = course_text(course) if title and description else title or description
    return " ".join((title, *course.other_titles)) if title else "", body, tags
