"""Tells which language each course is written in, and tabulates what a query's language is told by."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
from babel import Locale
from msgspec.structs import replace
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from indexer.languages import dictionary_languages, letter_models
from search_core.analysis import fold
from search_core.corpus import Corpus, Zone
from search_core.course import Course, course_text
from search_core.dictionary import dictionary_entries
from search_core.language_use import LanguageUse

#: Characters. Enough that the description outweighs a title in the language which a course teaches.
_OPENING = 600
#: A language that is this likely is taken whatever the other courses are in.
_SURE = 0.9
#: A language in which no course is surely written counts as this share of the catalogue.
_UNSEEN_SHARE = 0.002
#: So that one of a few courses does not make its words seem very common in their language.
_MIN_WORDS = 100_000
#: A word that English courses use this often, against another language's courses, is not that language's own.
_SHARED_TERM = 0.2
#: A text is English if so many of these words make up this share of it. A few are words of other languages too.
_ENGLISH = frozenset(
    "the and of to this that with from you your how what which their these are is for will be by".split()  # noqa: SIM905
)
_ENGLISH_WORDS, _ENGLISH_SHARE = 4, 0.12


def written_languages(courses: Sequence[Course], catalogue_code: str) -> list[str]:
    """A short or mixed text leans to the languages of the catalogue's other courses, and to that of its settings."""
    identifier, names = _identifier(), _names()
    texts = [course_text(course)[:_OPENING].lower() for course in courses]
    guesses = [("en", 1.0) if _is_plainly_english(text) else identifier.classify(text) for text in texts]
    seen = Counter([catalogue_code, *(code for code, probability in guesses if probability >= _SURE)])
    priors = {code: seen[code] / seen.total() + _UNSEEN_SHARE for code in identifier.labels}

    def likeliest(text: str) -> str:
        return str(max(identifier.rank(text), key=lambda guess: guess[1] * priors[guess[0]])[0])

    return [
        names[code if probability >= _SURE else likeliest(text)]
        for text, (code, probability) in zip(texts, guesses, strict=True)
    ]


def _is_plainly_english(text: str) -> bool:
    """It takes a twentieth of the model's time, and most courses of most catalogues pass."""
    runs = text.split()
    found = [run for run in runs if run in _ENGLISH]
    return len(found) >= _ENGLISH_SHARE * len(runs) and len(set(found)) >= _ENGLISH_WORDS and _has_only_a_to_z(text)


def _has_only_a_to_z(text: str) -> bool:
    return text.isascii() or not any(letter.isalpha() and not letter.isascii() for letter in set(text))


def with_languages(courses: Sequence[Course], written: Sequence[str]) -> list[Course]:
    """A stated language stays, since a course may be described in one language and taught in another."""
    return [
        course if course.language else replace(course, language=language)
        for course, language in zip(courses, written, strict=True)
    ]


def language_use(corpus: Corpus, written: Sequence[str], catalogue_code: str) -> LanguageUse:
    names, codes = _names(), dictionary_languages(catalogue_code)
    folded = [fold(spelling) for spelling in corpus.spellings]
    is_prose = (corpus.stream > 0) & (corpus.zones <= Zone.DESCRIPTION)

    def word_counts(language: str) -> Counter[str]:
        own = is_prose & np.array([one == language for one in written])[corpus.rows]
        counts, totals = np.bincount(corpus.stream[own]), Counter[str]()
        for number in np.flatnonzero(counts).tolist():
            totals[folded[number]] += int(counts[number])
        return totals

    english = word_counts(names["en"])

    def word_shares(code: str) -> dict[str, float]:
        """Without the terms that English courses use too, which would seem commoner in a language with few courses."""
        counts = english if code == "en" else word_counts(names[code])
        size = max(counts.total(), _MIN_WORDS)
        return {word: n / size for word, n in counts.items() if code == "en" or english[word] < _SHARED_TERM * n}

    return LanguageUse(
        names=names,
        listed=[names[code] for code in codes],
        shares={language: count / len(written) for language, count in Counter(written).items()},
        # The empty word gives every language its row.
        words=dictionary_entries([word_shares(code) | {"": 1.0} for code in codes]),
        letters=letter_models(codes),
    )


@cache
def _names() -> dict[str, str]:
    return {code: str(name) for code, name in Locale("en").languages.items() if "_" not in code}


@cache
def _identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Those with longer codes are mostly dialects and creoles, for which terse text in a large language is mistaken.
    identifier.set_languages([code for code in identifier.labels if len(code) == 2 and code in _names()])
    return identifier
