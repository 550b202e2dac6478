"""Preferences in everyday words, such as "free", "for beginners", "in Spanish" and "other than React"."""

import re
from collections.abc import Callable, Iterator

from query_rewriter.spans import Span
from search_core.analysis import STOP_WORDS, fold, words
from search_core.columns import Columns


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{text})(?![\w-])", re.IGNORECASE)


_LEVELS = {
    "Beginner": _pattern(
        r"(?:for )?(?:absolute |complete |total )?(?:beginner['’]?s?|newbies?|novices?)(?:[ -](?:level|friendly))?"
        r"|for dummies|entry[ -]level|introductory(?:[ -]level)?|(?:intro|basic)[ -]level"
    ),
    "Intermediate": _pattern(r"intermediate(?:[ -]level)?"),
    "Advanced": _pattern(r"advanced(?:[ -]level)?|for experts|expert[ -]level"),
}
_NO_EXPERIENCE = _pattern(
    r"(?:with no|without(?: any)?|no) (?:prior |previous )?(?:experience|background|knowledge)(?: needed| required)?"
)
#: Titles say "advanced" where a learner says these.
_GRADUATE = _pattern(
    r"(?:at )?(?:(?:post-?)?grad(?:uate)?|master['’]?s|phd|doctoral|upper)[ -]level|for (?:grad(?:uate)?|phd) students"
    r"|(?:phd|doctoral|graduate) (?:course|class|seminar)(?:e?s)? (?:in|on)"
    r"|^(?:post-?)?graduate(?= (?!school|admission|stud|program|appli|job|career|record))"
)
_FREE = _pattern(r"(?:for )?free(?: of charge)?|(?:at )?no cost")
#: Here "free" is no price.
_FREE_IDIOMS = _pattern(
    r"free (?:will|speech|trade|markets?|software|energy|radicals?|fall|verse|jazz|press|cash|body|diving|throws?)"
    r"|(?:gluten|sugar|dairy|meat|debt|stress|pain|carbon|context|duty|tax|smoke|drug|risk|hands|break|set|be) free"
)
_LANGUAGE = _pattern(
    r"(?:taught )?in ([^\W\d]+)(?: language)?"
    r"|([^\W\d]+)[ -](?:language|taught)(?= (?:course|class)\w* (?:on|about|in) |\))"
)
_AVOID = re.compile(
    r"(?<=\w),? (?:but )?(?:not|no|without|except|excluding|other than|apart from|besides|instead of|rather than) "
    r"(?:(?:for|about|on|in|using|with|any|the|a) )?((?:[^\s()\"]+ ?){1,3})$",
    re.IGNORECASE,
)
_NOT_AVOIDING = _pattern(r"not for profit|without borders|not only|or not|no (?:cost|code|sql)|(?:say|saying) no")
_OPERATOR = re.compile(r"\bNOT\b")


def everyday_spans(text: str, columns: Columns, is_term: Callable[[str], bool], *, is_title: bool) -> Iterator[Span]:
    """Only one that the catalogue can meet counts. `is_term` knows its phrases, such as "advanced materials"."""

    def in_a_term(match: re.Match[str]) -> bool:
        before, after = words(text[: match.start()])[-1:], words(text[match.end() :])[:1]
        return any(is_term(" ".join(pair)) for pair in ([*before, match[0]], [match[0], *after]) if len(pair) == 2)

    for level, pattern in _LEVELS.items():
        match = pattern.search(text)
        if match and columns.label_number("level", level) is not None and (level == "Beginner" or not in_a_term(match)):
            # It stays in the text, since titles often state their level.
            yield Span(*match.span(), "level", level, (f"level:{level}",), kept=match[0])
    if is_title:
        return
    if match := _NO_EXPERIENCE.search(text):
        yield Span(*match.span(), "level", "Beginner", ("level:Beginner",), kept="for beginners")
    if match := _GRADUATE.search(text):  # a catalogue that states no levels still shows them in titles and codes
        yield Span(*match.span(), "level", "Advanced", ("level:Advanced",), kept="advanced")
    match = _FREE.search(text)
    has_free = columns.label_number("price", "Free") is not None
    if match and has_free and not (_FREE_IDIOMS.search(text) or in_a_term(match)):
        yield Span(*match.span(), "price", "Free", ("price:Free",))
    yield from _language_spans(text, columns)
    if _NOT_AVOIDING.search(text) or _OPERATOR.search(text) or not (match := _AVOID.search(text.rstrip())):
        return
    if not STOP_WORDS.issuperset(map(fold, words(text[: match.start()])[-1:])):
        yield Span(*match.span(), "exclusion", match[1], avoid=match[1])


def _language_spans(text: str, columns: Columns) -> Iterator[Span]:
    for match in _LANGUAGE.finditer(text):
        # "in French cooking" is about a subject.
        following = [fold(word) for word in words(text[match.end() :])[:1]]
        ends_there = STOP_WORDS.issuperset(following) or following[0] in ("free", "please", "not", "without")
        number = columns.label_number("language", match[1] or match[2])
        if number is not None and (ends_there or match[2]):
            language = columns.labels["language"][number - columns.ranges["language"].start]
            yield Span(*match.span(), "language", language, (f"language:{language}",))
