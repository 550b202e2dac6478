"""The entries of the table that completes what a learner types."""

from collections.abc import Collection, Iterator, Sequence

from indexer.word_lists import folded_stop_words
from search_core.analysis import STOP_WORDS
from search_core.course import Course
from search_core.knowledge.entity import Entity
from search_core.suggestions import SuggestionEntry, SuggestionKind, from_each_word, title_entries
from search_core.vocabulary import Vocabulary


def title_suggestions(courses: Sequence[Course]) -> Iterator[SuggestionEntry]:
    for row, course in enumerate(courses):
        yield from title_entries(course, row)


def subject_suggestions(
    keywords: list[str], terms: Collection[str], entities: list[Entity], vocabulary: Vocabulary
) -> Iterator[SuggestionEntry]:
    """A keyword of several words is suggested only if it is among the `terms`."""
    of_others = STOP_WORDS.union(*(folded_stop_words(one.name.lower()) for one in vocabulary.languages[1:]))
    for kind, texts in (SuggestionKind.KEYWORD, keywords), (SuggestionKind.ENTITY, [one.name for one in entities]):
        in_first = vocabulary.languages_of(texts)[0]
        for number, text in enumerate(texts):
            if kind == SuggestionKind.ENTITY or text in terms or " " not in text:
                yield from from_each_word(text, kind, number, STOP_WORDS if in_first[number] else of_others)
