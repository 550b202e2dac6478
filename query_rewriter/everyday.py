"""Preferences in everyday words, such as "free", "pour débutants", "in Spanish" and "other than React"."""

import re
from collections.abc import Callable, Iterator

from query_rewriter.language import QueryLanguage
from query_rewriter.spans import Span
from query_rewriter.wording import WORDINGS, any_of, english_name, in_any_language, plain, spoken, whole_words
from search_core.analysis import STOP_WORDS, fold, words
from search_core.view import CatalogueView

# These are read in every language at once, since "excel gratis" has too little else to tell its language by.
_LEVELS = {level: in_any_language(level.lower()) for level in ("Beginner", "Intermediate", "Advanced")}
_NO_EXPERIENCE = in_any_language("no_experience")
_GRADUATE = in_any_language("graduate")
_FREE = in_any_language("free")
_FREE_IDIOMS = in_any_language("not_free")
_LANGUAGE = in_any_language("taught_in")
_AFTER_LANGUAGE = in_any_language("after_language")
_LANGUAGE_IDIOMS = in_any_language("not_language")

_AVOID = {
    language: re.compile(rf"(?<=\w),? {any_of(wording.without)} ([^\s()\"]+(?: [^\s()\"]+){{0,2}})$")
    for language, wording in WORDINGS.items()
}
_NOT_AVOIDING = {language: whole_words(wording.not_without) for language, wording in WORDINGS.items()}
_OPERATOR = re.compile(r"\bNOT\b")


def everyday_spans(
    text: str, language: QueryLanguage, view: CatalogueView, is_term: Callable[[str], bool], *, is_title: bool
) -> Iterator[Span]:
    """Only one that the catalogue can meet counts. `is_term` knows its phrases, such as "advanced materials"."""
    bare = plain(text)

    def in_a_term(match: re.Match[str]) -> bool:
        before, after = words(text[: match.start()])[-1:], words(text[match.end() :])[:1]
        return any(is_term(" ".join(pair)) for pair in ([*before, match[0]], [match[0], *after]) if len(pair) == 2)

    for level, pattern in _LEVELS.items():
        match = pattern.search(bare)
        if match and _offered(view, "level", level) and (level == "Beginner" or not in_a_term(match)):
            # It stays in the text, since titles often state their level.
            yield Span(*match.span(), "level", level, (f"level:{level}",), kept=text[match.start() : match.end()])
    if is_title:
        return
    if match := _NO_EXPERIENCE.search(bare):
        kept = "" if language.is_foreign else "for beginners"
        yield Span(*match.span(), "level", "Beginner", ("level:Beginner",), kept=kept)
    if match := _GRADUATE.search(bare):  # a catalogue that states no levels still shows them in titles and codes
        yield Span(*match.span(), "level", "Advanced", ("level:Advanced",), kept="advanced")
    match = _FREE.search(bare)
    if match and _offered(view, "price", "Free") and not (_FREE_IDIOMS.search(bare) or in_a_term(match)):
        yield Span(*match.span(), "price", "Free", ("price:Free",))
    yield from _language_spans(bare, view)
    yield from () if _OPERATOR.search(text) else _exclusion_spans(text, bare, language)


def _offered(view: CatalogueView, field: str, label: str) -> str:
    """The catalogue's spelling of the label, if a visible course has it."""
    columns = view.bundle.columns
    if (number := columns.label_number(field, label)) is None or not view.has_label(field, label):
        return ""
    return columns.labels[field][number - columns.ranges[field].start]


def _language_spans(bare: str, view: CatalogueView) -> Iterator[Span]:
    for match in _LANGUAGE.finditer(bare):
        rest = bare[match.end() :].lstrip(" ,")
        # "in French cooking" is about a subject, where "French-language courses" is not.
        leads = match.start() == match.start(match.lastindex or 0)
        ends_there = leads or STOP_WORDS.issuperset(words(rest)[:1]) or _AFTER_LANGUAGE.match(rest)
        if not ends_there or _LANGUAGE_IDIOMS.search(bare):
            continue
        if language := _offered(view, "language", english_name(match[match.lastindex or 0])):
            yield Span(*match.span(), "language", language, (f"language:{language}",))


def _exclusion_spans(text: str, bare: str, language: QueryLanguage) -> Iterator[Span]:
    for name in spoken(language):
        if _NOT_AVOIDING[name].search(bare) or not (match := _AVOID[name].search(bare.rstrip(" .?!"))):
            continue
        wish = match[0].lstrip(", ")
        if _NO_EXPERIENCE.match(wish) or _FREE.match(wish):
            continue
        if not STOP_WORDS.issuperset(map(fold, words(text[: match.start()])[-1:])):
            avoided = text[match.start(1) : match.end(1)]
            yield Span(*match.span(), "exclusion", avoided, avoid=avoided)
