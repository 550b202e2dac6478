"""Files the catalogue's words under their stems, each in the language of the course that has it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import regex

from indexer.compounds import compound_parts
from indexer.word_lists import folded_stop_words, frequencies, simplified_characters
from search_core.analysis import is_unspaced, words
from search_core.course import Course, course_zones
from search_core.morphology import ARTICLES, PARTICLES, has_stems, plain, stems, without_prefix
from search_core.searched_fields import field_text
from search_core.word_forms import WordForms, compound_key, stem_key, word_key

#: The languages of each script but the Latin. The first stands in where a course is in none of them.
_SCRIPTS = {
    "Cyrillic": ("russian", "serbian"),
    "Arabic": ("arabic", "persian"),
    "Hebrew": ("hebrew", "yiddish"),
    "Devanagari": ("hindi", "nepali"),
    "Greek": ("greek",),
    "Armenian": ("armenian",),
    "Tamil": ("tamil",),
}
_SCRIPT = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in _SCRIPTS))
_NOT_LATIN = frozenset(language for languages in _SCRIPTS.values() for language in languages) - {"serbian"}
_CHINESE = regex.compile(r"\p{Han}")


def stemming_languages(written: Sequence[str], stemmer: str) -> list[str]:
    """From the English name of each course's language. It is empty where the index's own stems are all there is."""
    if stemmer == "none":
        return [""] * len(written)
    names = (name.lower().partition(" ")[0] for name in written)
    if stemmer in ("english", "porter"):
        return [name if has_stems(name) and name != "english" else "" for name in names]
    return [name if has_stems(name) else stemmer for name in names]


def build_word_forms(
    courses: Sequence[Course], languages: Sequence[str], separate: Sequence[str], stemmer: str
) -> WordForms:
    """`languages` are the courses' `stemming_languages`.

    The `separate` columns lend no forms, since a search's explanation shows those and a column may be private.
    """
    texts = [" ".join(course_zones(course)) for course in courses]
    counts, keys = _counted(texts, languages) if stemmer != "none" else (Counter[tuple[str, str]](), {})
    forms = sorted(counts)
    entries = sorted((key, number) for number, form in enumerate(forms) for key in keys[form])
    encoded = [word.encode() for _, word in forms]
    return WordForms(
        stop_words={language: folded_stop_words(language) for language in dict(forms)},
        simplified=simplification(courses, separate),
        keys=np.array([key for key, _ in entries], np.int64),
        numbers=np.array([number for _, number in entries], np.int32),
        letters=np.frombuffer(b"".join(encoded), np.uint8),
        starts=np.cumsum([0, *map(len, encoded)], dtype=np.int32),
        courses=np.array([counts[form] for form in forms], np.int32),
    )


def simplification(courses: Sequence[Course], separate: Sequence[str]) -> dict[int, str]:
    """The table for `Analyzer`, which is empty for a catalogue with no Chinese."""
    searched = (text for one in courses for text in (*course_zones(one), *(field_text(one, own) for own in separate)))
    return simplified_characters() if any(_CHINESE.search(text) for text in searched if not text.isascii()) else {}


def _counted(
    texts: list[str], languages: Sequence[str]
) -> tuple[Counter[tuple[str, str]], dict[tuple[str, str], set[int]]]:
    """For each language and folded word, how many courses have it, and the keys to file it under."""
    counts, keys = Counter[tuple[str, str]](), defaultdict[tuple[str, str], set[int]](set)

    @cache
    def filed(word: str, language: str) -> tuple[str, str]:
        form = language, plain(word)
        keys[form] |= {stem_key(stem, language) for stem in stems(_base(word, language), language)}
        keys[form].add(word_key(form[1], language))
        return form

    @cache
    def forms_in(run: str, written: str) -> list[tuple[str, str]]:
        found = []
        for word in words(run):
            if language := _language_of(word, written):
                parts = [filed(part, language) for part in compound_parts(word, language)]
                for part in parts:
                    keys[part].add(compound_key(plain(word)))
                found += [filed(word, language), *parts]
        return found

    for text, written in zip(texts, languages, strict=True):
        if written or (not text.isascii() and _SCRIPT.search(text)):
            counts.update({form for run in set(text.split()) for form in forms_in(run, written)})
    return counts, keys


def _language_of(word: str, written: str) -> str:
    """Empty for a word that has no forms."""
    if len(word) < 2 or is_unspaced(word) or any(map(str.isdigit, word)):
        return ""
    if script := _SCRIPT.match(word):
        return written if written in _SCRIPTS[script.lastgroup] else _SCRIPTS[script.lastgroup][0]
    return "" if written in _NOT_LATIN else written


def _base(word: str, language: str) -> str:
    """Without its prefix. An article must leave a word, and a particle must leave a commoner one."""
    if language not in ARTICLES:
        return word
    shares = frequencies(language)
    spelt = word if word in shares else plain(word)
    after_article = (base for base in without_prefix(spelt, ARTICLES[language]) if base in shares)
    after_particle = without_prefix(spelt, PARTICLES[language])
    commoner = (base for base in after_particle if shares.get(base, 0) > shares.get(spelt, 0))
    return next(after_article, None) or next(commoner, word)
