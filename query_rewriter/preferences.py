"""Preferences in everyday words, such as "free", "for beginners", "in Spanish" and "not for data science"."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from query_rewriter.syntax import QUOTED
from search_core.analysis import STOP_WORDS, fold, words
from search_core.columns import Columns
from search_core.rewrite import Preference


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{text})(?![\w-])", re.IGNORECASE)


_LEVELS = {
    "Beginner": _pattern(
        r"(?:for )?(?:absolute |complete |total )?(?:beginner['’]?s?|newbies?|novices?)(?:[ -](?:level|friendly))?"
        r"|for dummies|entry[ -]level|introductory"
    ),
    "Intermediate": _pattern(r"intermediate(?:[ -]level)?"),
    "Advanced": _pattern(r"advanced(?:[ -]level)?|for experts"),
}
_FREE = _pattern(r"(?:for )?free(?: of charge)?|(?:at )?no cost")
#: Here "free" is no price.
_FREE_IDIOMS = _pattern(
    r"free (?:will|speech|trade|markets?|software|energy|radicals?|fall|verse|jazz|press|cash|body|diving|throws?)"
    r"|(?:gluten|sugar|dairy|meat|debt|stress|pain|carbon|context|duty|tax|smoke|drug|risk|hands|break|set|be) free"
)
_LANGUAGE = _pattern(r"(?:taught )?in ([^\W\d]+)")
_AVOID = re.compile(
    r"(?<=\w),? (?:but )?(?:not|without|except|excluding) (?:(?:for|about|on|in|using|with|any|the|a) )?"
    r"((?:[^\s()\"]+ ?){1,3})$"
)
_NOT_AVOIDING = _pattern(r"not for profit|without borders|not only|or not")
_NEGATING = re.compile(r"\bNOT\b|-\([^)]*$")
#: A longer text is a sentence, in which these words are seldom preferences.
_MAX_WORDS = 12


@dataclass(frozen=True)
class PreferenceSplit:
    #: The text to search for. A level stays in it, since titles often state theirs.
    text: str
    preferences: tuple[Preference, ...] = ()
    #: The words of the preferences that stayed.
    kept_words: frozenset[str] = frozenset()


def split_preferences(
    text: str, columns: Columns, is_term: Callable[[str], bool], *, is_title: bool
) -> PreferenceSplit:
    """Only one that the catalogue can meet counts. `is_term` knows its phrases, such as "advanced materials"."""
    found = sorted(_spans(text, columns, is_term, is_title)) if len(words(text)) <= _MAX_WORDS else []
    quoted = [match.span() for match in QUOTED.finditer(text)]
    preferences, kept, pieces, done, reached = [], set[str](), [], 0, 0
    for start, end, wanted, avoided in found:
        negated = _NEGATING.search(text[:start])
        if start < reached or negated or any(low < end and start < high for low, high in quoted):
            continue
        typed, reached = text[start:end].strip(", "), end
        without = " ".join(f"{text[:start]} {text[end:]}".split())
        preferences.append(Preference(typed, wanted or None, avoided or None, without))
        if wanted.startswith("level:"):
            kept.update(map(fold, words(typed)))
        else:
            pieces.append(text[done:start])
            done = end
    return PreferenceSplit(" ".join([*pieces, text[done:]]), tuple(preferences), frozenset(kept))


def _spans(
    text: str, columns: Columns, is_term: Callable[[str], bool], is_title: bool
) -> Iterator[tuple[int, int, str, str]]:
    """The span of each, and either the filter that it asks for or the words that it avoids."""

    def in_a_term(match: re.Match[str]) -> bool:
        before, after = words(text[: match.start()])[-1:], words(text[match.end() :])[:1]
        return any(is_term(" ".join(pair)) for pair in ([*before, match[0]], [match[0], *after]) if len(pair) == 2)

    for level, pattern in _LEVELS.items():
        match = pattern.search(text)
        if match and columns.label_number("level", level) is not None and (level == "Beginner" or not in_a_term(match)):
            yield *match.span(), f"level:{level}", ""
    if is_title:
        return
    match = _FREE.search(text)
    if (
        match
        and columns.label_number("price", "Free") is not None
        and not (_FREE_IDIOMS.search(text) or in_a_term(match))
    ):
        yield *match.span(), "price:Free", ""
    for match in _LANGUAGE.finditer(text):
        # "in French cooking" is about a subject.
        following = [fold(word) for word in words(text[match.end() :])[:1]]
        ends_there = STOP_WORDS.issuperset(following) or following[0] in ("free", "please", "not", "without")
        if ends_there and (number := columns.label_number("language", match[1])) is not None:
            yield *match.span(), f"language:{columns.labels['language'][number - columns.ranges['language'].start]}", ""
    match = _AVOID.search(text.rstrip())
    if match and not _NOT_AVOIDING.search(text) and fold(words(text[: match.start()] + " a")[-2:][0]) not in STOP_WORDS:
        yield *match.span(), "", match[1]
