"""Drops the words that could describe any course, so that "python courses" and "cours de python" search as "python"."""

import re
from dataclasses import dataclass

from query_rewriter.language import ENGLISH, QueryLanguage
from query_rewriter.wording import WORDINGS, Wording, any_of, plain, spoken


@dataclass(frozen=True)
class _Filler:
    alone: re.Pattern[str]
    leading: re.Pattern[str]
    later: re.Pattern[str]
    #: Here the course is the subject.
    idioms: re.Pattern[str]


def _filler(language: str, wording: Wording) -> _Filler:
    noun, about = any_of(wording.course), any_of(wording.about)
    # In English, a noun that another follows is a part of the subject, as in "lesson planning" and "class actions".
    # The plural "courses" starts no such compound.
    if language == ENGLISH:
        joint = rf"(?:{about}|(?<=courses )(?=\S)(?!and |of |for\b))"
        ending = (
            r" +(?:on|about)(?= )|[ .?!]*$"
            r"|(?=,| +(?:for|with|without|in|to|that|or|not|beginners?|intermediate|advanced)\b| +[-)])"
            r"|(?<=courses)(?= (?!and |of ))"
        )
    else:
        joint, ending = rf"{about}?(?=\S)", "[ .?!]*$"
    return _Filler(
        alone=re.compile(rf"\s*{noun}\s*"),
        leading=re.compile(rf"^\s*{noun} +{joint}"),
        later=re.compile(rf"(?<=\S) +(?:{noun}(?:{ending})|{any_of(wording.online)} *$)"),
        idioms=re.compile(any_of(wording.not_course)),
    )


_FILLERS = {language: _filler(language, wording) for language, wording in WORDINGS.items()}


def without_filler(text: str, language: QueryLanguage) -> str:
    """The end of the text stays as it is unless a word goes there, since it tells whether that word is finished."""
    if is_only_filler(text, language):
        return text
    for filler in map(_FILLERS.__getitem__, spoken(language)):
        if (leading := filler.leading.match(bare := plain(text))) and not filler.idioms.match(bare.lstrip()):
            text, bare = text[leading.end() :], bare[leading.end() :]
        for match in reversed(list(filler.later.finditer(bare))):
            start = bare.rfind(" ", 0, match.start()) + 1
            if not filler.idioms.match(bare, start) and not bare.count('"', 0, match.start()) % 2:
                text = text[: match.start()] + (" " if match.end() >= len(bare.rstrip()) else "") + text[match.end() :]
    return text


def is_only_filler(text: str, language: QueryLanguage) -> bool:
    return any(_FILLERS[name].alone.fullmatch(plain(text)) for name in spoken(language))
