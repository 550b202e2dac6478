"""Finds the courses that a query names by title, whatever its case, its "&" or its kind of numeral."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from search_core.analysis import STOP_WORDS
from search_core.suggestions import SuggestionIndex, SuggestionKind, suggestion_key

_NUMERALS = list(
    zip(
        map(str, range(1, 11)),
        "i ii iii iv v vi vii viii ix x".split(),  # noqa: SIM905
        "one two three four five six seven eight nine ten".split(),  # noqa: SIM905
        strict=True,
    )
)
SAME_NUMBER = {spelling: spellings for spellings in _NUMERALS for spelling in spellings}
#: As "calc" is for "calculus".
_MIN_CLIPPED = 4
_MIN_INITIALS, _MAX_INITIALS = 3, 6


class NamedTitles(msgspec.Struct, frozen=True):
    """Rows of courses."""

    exact: tuple[int, ...] = ()
    #: Those that the text names less surely: a part of a series that has a subtitle, or a title by its initials.
    likely: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.exact or self.likely)


def find_titles(text: str, index: SuggestionIndex) -> NamedTitles:
    key = suggestion_key(text)
    spelt_out = suggestion_key(text.replace("&", " and ")) if "&" in text else key
    spellings = dict.fromkeys([key, spelt_out, key.replace(" and ", " ")])
    if exact := next(filter(None, map(index.titled, spellings)), None):
        return NamedTitles(tuple(exact))
    head, _, last = key.rpartition(" ")
    if not head or last not in SAME_NUMBER:
        return NamedTitles()
    ending = r"\w*" if len(head.rpartition(" ")[2]) >= _MIN_CLIPPED else ""
    part = re.compile(rf"{re.escape(head)}{ending}(?: part)? (?:{'|'.join(SAME_NUMBER[last])})( .*)?")
    found = [(row, match[1]) for title, row in _titles(index, index.starting(head)) if (match := part.fullmatch(title))]
    return NamedTitles(tuple(row for row, more in found if not more), tuple(row for row, more in found if more))


def all_titles(index: SuggestionIndex) -> Iterator[tuple[str, int]]:
    """The key of each title, with its course."""
    return _titles(index, range(len(index.keys)))


def rows_by_initials(titles: Iterable[tuple[str, int]]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for title, row in titles:
        initials = "".join(word[0] for word in title.split() if word not in STOP_WORDS)
        if _MIN_INITIALS <= len(initials) <= _MAX_INITIALS:
            rows[initials].append(row)
    return dict(rows)


def _titles(index: SuggestionIndex, entries: range) -> Iterator[tuple[str, int]]:
    span = slice(entries.start, entries.stop)
    is_title = (index.kinds[span] == SuggestionKind.COURSE.value) & ~index.inner[span]
    for at in (is_title.nonzero()[0] + entries.start).tolist():
        yield index.keys[at], int(index.numbers[at])
