"""Decides whether a provider's or a person's name in a query is meant as one, by how the catalogue uses it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from query_rewriter.clauses import GENERIC_WORDS
from query_rewriter.directory import Directory
from query_rewriter.spans import Span
from search_core.analysis import STOP_WORDS, fold, singular, words
from search_core.vocabulary import Vocabulary

_BY_PROVIDER = re.compile(
    r"\b(?:(?:offered|taught|provided|made) )?(?:(by|from)|at|in|on|via)(?: the)? $|\bthe $", re.I
)
#: As in "history of London".
_AS_SUBJECT = re.compile(r"(?<!courses )\b(?:of|about) $", re.I)
_BY_PERSON = re.compile(
    r"\b(?:(?:(?:taught|given|led|presented) )?(by)|with|from) (?:(?:prof(?:essor)?|dr)\.? )?$"
    r"|\b(prof(?:essor)?|dr|instructor|teacher)[.:]? $",
    re.I,
)
#: By how many other courses use a name for each that bears it. Up to the first it is plainly a name, and past the
#: second it is plainly a word, as "google" and "london" are.
_PLAINLY_A_NAME, _PLAINLY_A_WORD = 0.2, 2.0
#: Past this, other courses use a provider's initials too often to be mentioning it.
_ANOTHER_SENSE = 0.5
#: A colleague's course may mention a person, and so may a course that uses their book.
_MENTIONS = 2
#: The share of general text that a word such as "baker" has, and a rarer surname has not.
_COMMON_SHARE = 3e-6
#: That of an everyday word such as "business", which names a provider only after "from" or "by".
_EVERYDAY_SHARE = 2e-4


def provider_spans(text: str, directory: Directory) -> Iterator[Span]:
    vocabulary = directory.view.vocabulary
    for start, end, name in directory.providers.find(text):
        typed, lead = [fold(word) for word in words(text[start:end])], _BY_PROVIDER.search(text[:start])
        if not typed:  # a sign such as "½" counts as a letter in a name, and is no word
            continue
        filters = tuple(f"{field}:{label}" for field, label in name.labels)
        span = Span(lead.start() if lead else start, end, "provider", name.labels[0][1], filters)
        if name.is_full:
            yield span
            continue
        size, uses = sum(directory.counts[label] for label in name.labels), _uses(typed, vocabulary)
        # The vocabulary counts a course's provider among its words, and not its platform.
        orgs = [label for field, label in name.labels if field == "org"]
        bearing = sum(directory.counts["org", org] for org in orgs if set(typed) <= set(map(fold, words(org))))
        own, is_derived = bearing, len(orgs) == len(name.labels) and len(typed) == 1 and not bearing
        if is_derived and uses > _PLAINLY_A_NAME * size:
            own = sum(directory.own_uses(org, typed[0]) for org in orgs)
        others, is_common = (uses - own) / size, _is_common_word(typed, vocabulary)
        is_cued = bool(lead and lead[1] and _is_filler(text[end:]))
        if others <= _PLAINLY_A_NAME:
            if not (is_common and _AS_SUBJECT.search(text[:start])):
                yield replace(span, is_tentative=is_common and not is_cued)
        elif is_cued:
            yield replace(span, is_tentative=True)
        elif not (
            others > _PLAINLY_A_WORD
            or _is_common_word(typed, vocabulary, _EVERYDAY_SHARE)
            or _AS_SUBJECT.search(text[:start])
            or _is_in_phrase(text, start, end, vocabulary)
            # Initials that mostly other providers use stand for something else, as "git" and "uml" do.
            or (is_derived and uses - own > max(own, _MENTIONS) and (is_common or others > _ANOTHER_SENSE))
        ):
            # A single word is also searched for, since other providers' courses are about it.
            yield replace(span, is_tentative=True, kept=text[start:end] if bearing and len(typed) == 1 else "")


def person_spans(text: str, directory: Directory) -> Iterator[Span]:
    vocabulary = directory.view.vocabulary
    for start, end, name in directory.people.find(text):
        typed, lead = [fold(word) for word in words(text[start:end])], _BY_PERSON.search(text[:start])
        own = sum(directory.counts["instructors", label] for label in name.labels)
        is_cued, is_alone = bool(lead and (lead[1] or lead[2])), _is_filler(f"{text[:start]} {text[end:]}")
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


def _is_filler(text: str) -> bool:
    return GENERIC_WORDS.issuperset(singular(fold(word)) for word in words(text))


def _uses(typed: list[str], vocabulary: Vocabulary) -> int:
    """At most so many courses have the words side by side."""
    if len(typed) == 1:
        return vocabulary.count(typed[0])
    return min((vocabulary.pair_count(*map(vocabulary.number, pair)) for pair in pairwise(typed)), default=0)


def _is_common_word(typed: list[str], vocabulary: Vocabulary, share: float = _COMMON_SHARE) -> bool:
    number = vocabulary.number(typed[0])
    return len(typed) == 1 and number is not None and bool(vocabulary.general[number] > share)


def _is_in_phrase(text: str, start: int, end: int, vocabulary: Vocabulary) -> bool:
    """As in "unity game" and "amazon rainforest"."""
    own, before, after = words(text[start:end]), words(text[:start])[-1:], words(text[end:])[:1]
    pairs = [[fold(word) for word in pair] for pair in ([*before, own[0]], [own[-1], *after]) if len(pair) == 2]
    return any(_uses(pair, vocabulary) > 1 for pair in pairs if STOP_WORDS.isdisjoint(pair))
