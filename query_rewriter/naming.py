"""Decides whether a provider's or a person's name in a query is meant as one, by how the catalogue uses it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from query_rewriter.directory import Directory
from query_rewriter.spans import Span
from search_core.analysis import STOP_WORDS, fold, words
from search_core.vocabulary import Vocabulary

_BY_PROVIDER = re.compile(r"\b(?:(?:offered|taught|provided|made) )?(?:(by|from)|at|on|via)(?: the)? $|\bthe $", re.I)
_BY_PERSON = re.compile(
    r"\b(?:(?:(?:taught|given|led|presented) )?(by)|with|from) (?:(?:prof(?:essor)?|dr)\.? )?$"
    r"|\b(prof(?:essor)?|dr|instructor|teacher)[.:]? $",
    re.I,
)
#: By how many other courses use a name for each that bears it. Up to the first it is plainly a name, and past the
#: second it is plainly a word, as "google" and "london" are.
_PLAINLY_A_NAME, _PLAINLY_A_WORD = 0.2, 2.0
#: A colleague's course may mention a person, and so may a course that uses their book.
_MENTIONS = 2
#: The share of general text that a word such as "baker" has, and a rarer surname has not.
_COMMON_SHARE = 3e-6


def provider_spans(text: str, directory: Directory) -> Iterator[Span]:
    vocabulary = directory.view.vocabulary
    for start, end, name in directory.providers.find(text):
        typed, lead = [fold(word) for word in words(text[start:end])], _BY_PROVIDER.search(text[:start])
        own = {label: directory.counts[label] for label in name.labels}
        # The vocabulary counts a course's provider among its words, and not its platform.
        bearing = sum(
            count
            for (field, label), count in own.items()
            if field == "org" and set(typed) <= set(map(fold, words(label)))
        )
        others = (_uses(typed, vocabulary) - bearing) / sum(own.values())
        is_sure = name.is_full or others <= _PLAINLY_A_NAME
        is_cued = bool(lead and lead[1] and not words(text[end:]))
        if not (is_sure or is_cued) and (others > _PLAINLY_A_WORD or _is_in_phrase(text, start, end, vocabulary)):
            continue
        if not name.is_full and not bearing and _is_common_word(typed, vocabulary) and not text[start:end].isupper():
            if others > _PLAINLY_A_NAME and len(words(text)) == len(typed):
                continue
            is_sure = False
        filters = tuple(f"{field}:{label}" for field, label in name.labels)
        yield Span(
            lead.start() if lead else start, end, "provider", name.labels[0][1], filters, is_tentative=not is_sure
        )


def person_spans(text: str, directory: Directory) -> Iterator[Span]:
    vocabulary = directory.view.vocabulary
    for start, end, name in directory.people.find(text):
        typed, lead = [fold(word) for word in words(text[start:end])], _BY_PERSON.search(text[:start])
        own = sum(directory.counts["instructors", label] for label in name.labels)
        is_cued, is_alone = bool(lead and (lead[1] or lead[2])), len(words(text)) == len(typed)
        is_rare = _uses(typed, vocabulary) <= 2 * own + _MENTIONS
        filters = tuple(f"instructors:{label}" for label in name.labels)
        label = name.labels[0] if name.is_full or len(name.labels) == 1 else text[start:end]
        if is_cued or (name.is_full and is_rare):
            yield Span(lead.start() if lead else start, end, "person", label, filters)
        elif is_rare and not _is_common_word(typed, vocabulary):
            # Alone, it stays in the text, since a course about Euler is as good an answer as one by an Euler.
            kept = text[start:end] if is_alone and _uses(typed, vocabulary) > own else ""
            yield Span(
                lead.start() if lead else start, end, "person", label, filters, kept=kept, is_tentative=not is_alone
            )


def _uses(typed: list[str], vocabulary: Vocabulary) -> int:
    """At most so many courses have the words side by side."""
    if len(typed) == 1:
        return vocabulary.count(typed[0])
    return min((vocabulary.pair_count(*map(vocabulary.number, pair)) for pair in pairwise(typed)), default=0)


def _is_common_word(typed: list[str], vocabulary: Vocabulary) -> bool:
    number = vocabulary.number(typed[0])
    return len(typed) == 1 and number is not None and bool(vocabulary.general[number] > _COMMON_SHARE)


def _is_in_phrase(text: str, start: int, end: int, vocabulary: Vocabulary) -> bool:
    """As in "unity game" and "amazon rainforest"."""
    own, before, after = words(text[start:end]), words(text[:start])[-1:], words(text[end:])[:1]
    pairs = [[fold(word) for word in pair] for pair in ([*before, own[0]], [own[-1], *after]) if len(pair) == 2]
    return any(_uses(pair, vocabulary) > 1 for pair in pairs if STOP_WORDS.isdisjoint(pair))
