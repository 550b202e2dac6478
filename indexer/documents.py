"""Courses to the terms that an engine indexes."""

from collections.abc import Sequence
from functools import cache
from itertools import filterfalse

from es_plugin.engine import Document
from search_core.analysis import Analyzer, fold, is_unspaced, words
from search_core.course import Course, course_text, course_zones


def analyse(courses: Sequence[Course], analyzer: Analyzer) -> list[Document]:
    # No word spans a space, and most runs between spaces have been seen before.
    terms = cache(lambda run: " ".join(analyzer.terms(run)))
    characters = cache(lambda run: "".join(map(fold, filter(is_unspaced, words(run)))))
    documents = []
    for course in courses:
        title, body, tags = (
            course.title.split(),
            course_text(course).split(),
            " ".join(course_zones(course)[2:]).split(),
        )
        # A query of one character finds no pair of characters, so each is a tag as well.
        tags += sorted(set("".join(map(characters, filterfalse(str.isascii, body + tags)))))
        documents.append(Document(*(" ".join(filter(None, map(terms, runs))) for runs in (title, body, tags))))
    return documents
