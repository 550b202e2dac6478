"""Courses to the terms that an engine indexes, and to the catalogue's vocabulary."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, filterfalse, pairwise

import wordfreq
from babel import Locale

from es_plugin.engine import Document
from search_core.analysis import Analyzer, fold, is_unspaced, words
from search_core.course import Course, course_text

_COMMON_WORDS = 70_000


def analyse(courses: Sequence[Course], analyzer: Analyzer) -> tuple[list[Document], Counter[str]]:
    """The vocabulary holds words, and the pairs of words in titles, which let a prefix be read in context."""
    # No word spans a space, and most runs between spaces have been seen before.
    terms = cache(lambda run: " ".join(analyzer.terms(run)))
    folded = cache(lambda run: [fold(word) for word in words(run)])
    documents = []
    vocabulary = Counter(dict.fromkeys(_common_words(analyzer.language), 0))
    for course in courses:
        title, body = course.title.split(), course_text(course).split()
        tags = " ".join((course.code, *course.org, *course.subjects, *course.skills, *course.instructors)).split()
        distinct = set(chain.from_iterable(map(folded, {*body, *tags})))
        unspaced = set(filter(is_unspaced, filterfalse(str.isascii, distinct)))
        # A query of one character finds no pair of characters, so each is a tag as well.
        tags += sorted(set("".join(unspaced)))
        documents.append(Document(*(" ".join(filter(None, map(terms, runs))) for runs in (title, body, tags))))
        vocabulary.update(distinct - unspaced)
        vocabulary.update(set(map(" ".join, pairwise(chain.from_iterable(map(folded, title))))))
    return documents, vocabulary


def _common_words(language: str) -> list[str]:
    names = Locale("en").languages
    code = next((code for code in wordfreq.available_languages() if language in names.get(code, "").lower()), "en")
    return [fold(word) for word in wordfreq.top_n_list(code, _COMMON_WORDS) if word.isalpha()]
