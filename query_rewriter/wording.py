"""The words in which each language states a preference, as wordings.toml lists them."""

import re
from collections.abc import Iterable
from importlib.resources import files

import msgspec

from query_rewriter.language import ENGLISH, QueryLanguage
from search_core.analysis import fold

Phrases = tuple[str, ...]


class Wording(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A key that starts with `not_` has the idioms in which the same words are a part of the subject."""

    beginner: Phrases = ()
    intermediate: Phrases = ()
    advanced: Phrases = ()
    #: These two ask for a level in words that titles do not use.
    no_experience: Phrases = ()
    graduate: Phrases = ()
    free: Phrases = ()
    not_free: Phrases = ()
    #: Each has one group, which is the name of a language.
    taught_in: Phrases = ()
    #: Words after which the name is still a language, as it is not in "in French cooking".
    after_language: Phrases = ()
    not_language: Phrases = ()
    without: Phrases = ()
    not_without: Phrases = ()
    #: Words that could describe any course, and what joins them to its subject, with the space after it.
    course: Phrases = ()
    about: Phrases = ()
    not_course: Phrases = ()
    online: Phrases = ()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    wordings: dict[str, Wording]
    languages: dict[str, str]


_FILE = msgspec.toml.decode(files("query_rewriter").joinpath("wordings.toml").read_bytes(), type=_File)
WORDINGS = _FILE.wordings


def spoken(language: QueryLanguage) -> list[str]:
    """Whose wordings apply where the words mean something else in another language, as "sin" and "no" do."""
    own = [language.name] if language.name in WORDINGS else []
    return own if own and (language.is_foreign or language.name == ENGLISH) else [*own, ENGLISH]


def plain(text: str) -> str:
    """The text as the phrases expect it, with every character in its place."""
    if text.isascii():
        return text.lower()
    return "".join(folded if len(folded := fold(letter)) == 1 else letter for letter in text)


def any_of(phrases: Iterable[str]) -> str:
    """With no phrases, it matches nothing."""
    return f"(?:{'|'.join(dict.fromkeys(phrases)) or '(?!)'})"


def whole_words(phrases: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){any_of(phrases)}(?![\w-])")


def in_any_language(key: str) -> re.Pattern[str]:
    return whole_words(phrase for wording in WORDINGS.values() for phrase in getattr(wording, key))


def english_name(name: str) -> str:
    """Of a language that a plain text names."""
    return next((english for english, others in _FILE.languages.items() if re.fullmatch(others, name)), name)
