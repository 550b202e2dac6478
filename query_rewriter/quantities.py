"""Terms, start dates, lengths and credits in typed English, such as "spring 2027", "under 10 hours" and "3 credits"."""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta

import numpy as np

from query_rewriter.spans import Span
from search_core.analysis import STOP_WORDS, code_key, name_key
from search_core.filters import Filter
from search_core.measures import MINUTES, MONTHS, SEASONS, month_named, season_named, term_days, unit_named
from search_core.rewrite import PreferenceKind
from search_core.scales import Numbers
from search_core.view import CatalogueView

_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SEASON = "winter|spring|summer|fall|autumn"
_MONTH = "|".join([*MONTHS, *(month[:3] for month in MONTHS), "sept"])
_YEAR = r"20\d\d"
_NUMBER = rf"\d{{1,4}}(?:\.\d\d?)?|{'|'.join(_NUMBER_WORDS)}"
_STARTING = r"(?:(?:that|which) )?(?:start(?:s|ing)?|begin(?:s|ning)?|offered|running)"
_AT_MOST = r"under|less than|fewer than|shorter than|up to|at most|no more than|no longer than|within|max(?:imum)?|<"
_AT_LEAST = r"over|more than|longer than|at least|min(?:imum)?|>"
_AMOUNT = (
    rf"(?:(?:in|of|for|worth|lasting) )?(?:(?:(?P<most>{_AT_MOST})|(?P<least>{_AT_LEAST})|between) ?)?"
    rf"(?P<low>{_NUMBER}|(?(most)an?|(?(least)an?|(?!))))"
    rf"(?:(?: ?[-–] ?| to | and )(?P<high>{_NUMBER}))?(?P<plus>\+)?[ -]?"
)
_LIMIT = r"(?: or (?:(?P<less>less|fewer|shorter)|(?P<more>more|longer)))?"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-])(?:{text})(?![\w-])", re.IGNORECASE)


#: Every pattern below needs a digit or one of these words, so an ordinary query costs one split and one scan.
_CUES = frozenset(
    (*_SEASON.split("|"), *_MONTH.split("|"), "short", "soon", "year", "month", "week", "hour", "day", "credit", "unit")
)
_CUE_WORD = re.compile(r"[a-z]+|\d")
_TERM = _pattern(
    rf"(?:(?P<starting>{_STARTING}) )?(?:(?:in|for|during) )?(?:the )?(?:(?P<which>this|next) )?"
    rf"(?:(?P<before>{_YEAR}) )?(?P<season>{_SEASON})(?P<named> (?:term|semester|quarter|session))?"
    rf"(?:(?: of)? ?(?P<year>{_YEAR}|['’]\d\d))?"
)
_IN_MONTH = _pattern(
    rf"(?:(?P<starting>{_STARTING}) )?(?:(?P<relation>in|from|after|before|by|this|next) )?(?P<month>{_MONTH})"
    rf"(?: (?P<year>{_YEAR}))?"
)
_RELATIVE = _pattern(rf"(?:{_STARTING} )?(?P<which>this|next) (?P<unit>week|month|year)|{_STARTING} soon")
_IN_YEAR = _pattern(rf"(?:(?P<starting>{_STARTING}) )?(?:in )?(?P<year>{_YEAR})")
_CREDITS = _pattern(rf"{_AMOUNT}(?:credits?(?:[ -]hours?)?|units?|ects(?: credits?)?){_LIMIT}")
_LENGTH = _pattern(
    rf"{_AMOUNT}(?P<unit>min(?:ute)?s?|h(?:ou)?rs?|days?|w(?:ee)?ks?|months?)"
    rf"(?P<weekly>(?: a | per | each |/)week| weekly)?(?:[ -]long)?{_LIMIT}"
)
_SHORT = _pattern("short")
#: "Short" is a length before these, and part of a subject before most other words: short stories, short selling.
_COURSE_WORDS = frozenset(
    ("course", "class", "classe", "online", "free", "intro", "introduction", "program", "tutorial")
)
_SHORT_SUBJECTS = frozenset(("story", "film", "fiction", "selling", "sale", "term", "form", "circuit", "game", "video"))
#: What follows these is what a course is about, as in "the election of 2028".
_SUBJECT_LEADS = frozenset(("of", "since", "until", "about", "the", "to"))
_SOON = timedelta(days=30)
#: A length with no "under" or "over" is a rough one.
_LEEWAY = 0.2


def quantity_spans(text: str, view: CatalogueView) -> Iterator[Span]:
    """In order. Only what a public column can answer is found."""
    roles = view.roles
    if not roles.facets or not any(
        word in _CUES or word[:-1] in _CUES or word.isdigit() or word in ("minutes", "ects")
        for word in _CUE_WORD.findall(text.lower())
    ):
        return
    reader, taken = _Reader(text, view, date.today()), list[tuple[int, int, str]]()
    readings: tuple[tuple[re.Pattern[str], object, Callable[[re.Match[str]], str]], ...] = (
        (_TERM, roles.term or roles.start, reader.term),
        (_IN_MONTH, roles.start, reader.month),
        (_RELATIVE, roles.start or roles.term, reader.relative),
        (_CREDITS, roles.credits, reader.credits),
        (_LENGTH, roles.lengths or roles.effort, reader.length),
        (_IN_YEAR, roles.start or roles.term, reader.year),
        (_SHORT, roles.lengths, reader.short),
    )
    for pattern, column, read in readings:
        for match in pattern.finditer(text) if column else ():
            is_free = all(match.end() <= start or end <= match.start() for start, end, _ in taken)
            if is_free and (wanted := read(match)):
                taken.append((*match.span(), wanted))
    for start, end, wanted in sorted(taken):
        field = wanted.partition(":")[0]
        kind: PreferenceKind = "date" if field in (roles.start, roles.term) else "length"
        yield Span(start, end, "credits" if field == roles.credits else kind, text[start:end], (wanted,))


class _Reader:
    """Each public method gives the filter that a match asks for, or nothing if the match is part of a subject."""

    def __init__(self, text: str, view: CatalogueView, today: date) -> None:
        self._text, self._view, self._roles, self._today = text, view, view.roles, today

    def term(self, match: re.Match[str]) -> str:
        year, season = match["year"] or match["before"], season_named(match["season"].lower()) or 0
        if year:
            term = (2000 + int(year[-2:])) * len(SEASONS) + season
            if not self._is_offered(term // len(SEASONS)):
                return ""
        elif match["named"] or ((match["which"] or match["starting"]) and not self._in_subject(match)):
            term = self._today.year * len(SEASONS) + season
            first, last = term_days(term)
            if last < self._today or (first <= self._today and (match["which"] or "").lower() == "next"):
                term += len(SEASONS)
        else:
            return ""
        if self._roles.term:
            return f"{self._roles.term}:{SEASONS[season].title()} {term // len(SEASONS)}"
        return self._starting(*term_days(term))

    def month(self, match: re.Match[str]) -> str:
        month, relation, today = (
            month_named(match["month"].lower()) or 1,
            (match["relation"] or "").lower(),
            self._today,
        )
        if match["year"]:
            year = int(match["year"])
            if not self._is_offered(year):
                return ""
        elif match["starting"] or (relation and self._ends_a_phrase(match)):
            year = today.year + (month < today.month or (month == today.month and relation == "next"))
        else:
            return ""
        if self._in_subject(match):
            return ""
        named, before, after = (_month(year, month + step) for step in (0, -1, 1))
        ranges = {
            "from": f"{named}..",
            "after": f"{after}..",
            "before": f"{today}..{before}",
            "by": f"{today}..{named}",
        }
        if relation in ("before", "by") and (before if relation == "before" else named) < _month(
            today.year, today.month
        ):
            return ""
        return f"{self._roles.start}:{ranges.get(relation, named)}"

    def relative(self, match: re.Match[str]) -> str:
        today, unit, step = self._today, (match["unit"] or "").lower(), (match["which"] or "").lower() == "next"
        if unit == "year":
            return f"{self._roles.start or self._roles.term}:{today.year + step}"
        if not self._roles.start:
            return ""
        if unit == "month":
            return f"{self._roles.start}:{_month(today.year, today.month + step)}"
        if unit == "week":
            monday = today + timedelta(days=7 * step - today.weekday())
            return self._starting(monday, monday + timedelta(days=6))
        return self._starting(today, today + _SOON)

    def year(self, match: re.Match[str]) -> str:
        """An earlier year is a version or a period, unless the text says that the course starts in it."""
        year = int(match["year"])
        is_version = year < self._today.year or self._in_subject(match) or self._is_a_code(match)
        is_date = match["starting"] or not is_version
        return f"{self._roles.start or self._roles.term}:{year}" if is_date and self._is_offered(year) else ""

    def credits(self, match: re.Match[str]) -> str:
        is_subject = self._in_subject(match) or ("unit" in match[0].lower() and not self._is_plain(match))
        value = "" if is_subject else _amount(match, 0)
        return value and f"{self._roles.credits}:{value}"

    def length(self, match: re.Match[str]) -> str:
        unit = unit_named(match["unit"].lower())
        # "The 4 hour work week" and "12 week old puppy" are subjects.
        if self._in_subject(match) or self._word_after(match) in ("old", "ago", "work", "workweek"):
            return ""
        field = self._roles.effort if match["weekly"] else self._length_field(unit)
        value = _amount(match, _LEEWAY if unit in ("minute", "hour") and not match["weekly"] else 0)
        if not field or not value:
            return ""
        amount, dots = value.removesuffix(".."), ".." * value.endswith("..")
        return f"{field}:{_with_unit(amount, unit)}{dots}"

    def short(self, match: re.Match[str]) -> str:
        """The shortest third of the catalogue."""
        later = name_key(self._text[match.end() :]).split()
        if later and later[0] in _SHORT_SUBJECTS:
            return ""
        if not self._ends_a_phrase(match) and _COURSE_WORDS.isdisjoint([later[0], later[-1]]):
            return ""
        if self._in_subject(match) or self._word_before(match) in ("sell", "selling", "in", "big", "long"):
            return ""
        field = self._roles.lengths[0]
        lengths = self._lengths(field)
        if not len(lengths):
            return ""
        limit = float(np.quantile(lengths, 1 / 3, method="lower"))
        unit = next((one for one in ("month", "week", "hour") if limit and not limit % MINUTES[one]), "minute")
        return f"{field}:" + _with_unit(f"..{limit / MINUTES[unit]:.12g}", unit)

    def _length_field(self, unit: str) -> str:
        """Hours of work say nothing of weeks on the calendar, so a column must measure the same one."""
        for field in self._roles.lengths:
            scale = self._view.bundle.columns.scale(field)
            if scale and (not scale.unit or (MINUTES[scale.unit] <= 60) == (MINUTES[unit] <= 60)):
                return field
        return ""

    def _lengths(self, field: str) -> Numbers:
        columns = self._view.bundle.columns
        scale = columns.scale(field)
        lengths = scale.high[columns.values_of(field, np.flatnonzero(self._view.visible))[0]] if scale else np.zeros(0)
        return lengths[np.isfinite(lengths)]

    def _starting(self, first: date, last: date) -> str:
        return f"{self._roles.start}:{first}..{last}"

    def _is_offered(self, year: int) -> bool:
        """Whether the year is at hand or a course starts in it. "Arab spring 2011" and "agenda 2030" are subjects."""
        if 0 <= year - self._today.year <= 1:
            return True
        chosen = (Filter(field, (str(year),)) for field in (self._roles.start, self._roles.term) if field)
        return any(one.passes(np.flatnonzero(self._view.visible), self._view.bundle.columns).any() for one in chosen)

    def _in_subject(self, match: re.Match[str]) -> bool:
        """Whether it follows "of", or the catalogue has a phrase that runs across one of its ends."""
        before, own, after = (
            name_key(part).split() for part in (self._text[: match.start()], match[0], self._text[match.end() :])
        )
        if before and before[-1] in _SUBJECT_LEADS and _COURSE_WORDS.isdisjoint(before[-2:]):
            return True
        keys, start, end = [*before, *own, *after], len(before), len(before) + len(own)
        return any(
            (low < start < high or low < end < high) and _COURSE_WORDS.isdisjoint(keys[low:high])
            for low, high, _ in self._view.keywords_in(keys)
        )

    def _is_a_code(self, match: re.Match[str]) -> bool:
        code = code_key(" ".join(self._text[: match.end()].split()[-2:]))
        return any(self._view.visible[row] for row in self._view.bundle.columns.codes.get(code, ()))

    def _is_plain(self, match: re.Match[str]) -> bool:
        """A "3 unit course" asks for credits, where "python 3 unit testing" does not."""
        return self._ends_a_phrase(match) or self._word_after(match) in _COURSE_WORDS or match[0].lower().endswith("s")

    def _ends_a_phrase(self, match: re.Match[str]) -> bool:
        following = self._word_after(match)
        return not following or following in STOP_WORDS or self._text[match.end()] in ",;"

    def _word_after(self, match: re.Match[str]) -> str:
        return name_key(self._text[match.end() :]).partition(" ")[0]

    def _word_before(self, match: re.Match[str]) -> str:
        return name_key(self._text[: match.start()]).rpartition(" ")[2]


def _month(year: int, month: int) -> str:
    """As YYYY-MM. Month 13 is the next January."""
    years, index = divmod(month - 1, 12)
    return f"{year + years}-{index + 1:02}"


def _with_unit(amount: str, unit: str) -> str:
    return f"{amount} {unit}" if amount.lstrip(".") == "1" else f"{amount} {unit}s"


def _amount(match: re.Match[str], leeway: float) -> str:
    low = _number(match["low"])
    if match["high"]:
        return f"{low:g}..{high:g}" if low <= (high := _number(match["high"])) else ""
    if match["most"] or match["less"]:
        return f"..{low:g}"
    if match["least"] or match["more"] or match["plus"]:
        return f"{low:g}.."
    return f"{low * (1 - leeway):g}..{low * (1 + leeway):g}" if leeway else f"{low:g}"


def _number(text: str) -> float:
    word = text.lower()
    return 1 if word in ("a", "an") else _NUMBER_WORDS.index(word) + 1 if word in _NUMBER_WORDS else float(word)
