"""Drops the words that could describe any course, so that "python courses" searches as "python" does."""

import re

_NOUN = r"(?:(?:an?|the|some|all) )?(?:online )?(?:courses?|class(?:es)?|lessons?|tutorials?|moocs?)(?: online)?"
_LEADING = re.compile(rf"^\s*{_NOUN} +(?:on|about|in|for|to learn|covering) +", re.IGNORECASE)
#: A noun that another follows is a part of the subject, as in "lesson planning" and "class actions".
_LATER = re.compile(
    rf"(?<=\S) +(?:{_NOUN}(?: +(?:on|about)(?= )|(?= *$| +(?:for|with|in|to|that|OR|NOT)\b| +[-)]))|online *$)",
    re.IGNORECASE,
)
#: Here the course is the subject.
_IDIOMS = re.compile(
    r"(?:golf|crash|life|main|race|obstacle) course|(?:social|middle|working|upper|world|asset|abstract) class"
    r"|(?:and|of|(?:teach|creat|design|sell|build|learn|study)(?:e|ing)?) ",
    re.IGNORECASE,
)


def without_filler(text: str) -> str:
    """The end of the text stays as it is unless a word goes there, since it tells whether that word is finished."""

    def dropped(match: re.Match[str]) -> str:
        start = text.rfind(" ", 0, match.start()) + 1
        if _IDIOMS.match(text, start) or text.count('"', 0, match.start()) % 2:
            return match[0]
        return " " if match.end() >= len(text.rstrip()) else ""

    text = _LEADING.sub("", text)
    return _LATER.sub(dropped, text)
