"""Courses to the terms that an engine indexes, and to the catalogue's vocabulary."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from es_plugin.engine import Document
from search_core.analysis import Analyzer, fold, is_unspaced, words
from search_core.course import Course


def analyse(courses: Sequence[Course], analyzer: Analyzer) -> tuple[list[Document], Counter[str]]:
    """The vocabulary holds words, and the pairs of words in titles, which let a prefix be read in context."""
    folded = cache(fold)
    terms = cache(lambda word: " ".join(analyzer.word_terms(word)))
    documents = []
    vocabulary: Counter[str] = Counter()
    for course in courses:
        title = words(course.title)
        repeats_title = course.description.startswith(course.title)
        body = words(course.description) if repeats_title else title + words(course.description)
        labels = (course.code, *course.org, *course.subjects, *course.skills, *course.instructors)
        tags = words(" | ".join(labels))
        distinct = dict.fromkeys(body + tags)
        unspaced = {word: None for word in distinct if is_unspaced(word)}
        # A query of one character finds no pair of characters, so each is a tag as well.
        tags += dict.fromkeys("".join(unspaced))
        documents.append(Document(*(" ".join(map(terms, field)) for field in (title, body, tags))))
        vocabulary.update({folded(word) for word in distinct if word not in unspaced})
        vocabulary.update({f"{first} {second}" for first, second in pairwise(map(folded, title))})
    return documents, vocabulary
