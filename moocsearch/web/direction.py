"""The direction in which to lay out a course's or a learner's own text."""

import regex
from markupsafe import Markup, escape

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}][\p{L}\p{M}]*")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}[\p{L}\p{M}]*")


def direction(text: str) -> str:
    """That of most of its words. A browser goes by the first letter, and an Arabic title may start with "Python"."""
    if text.isascii() or not (words := len(_RIGHT_TO_LEFT.findall(text))):
        return "auto"
    return "rtl" if words >= len(_LEFT_TO_RIGHT.findall(text)) else "ltr"


def isolated(text: str) -> Markup:
    """For quoting in a sentence that may run the other way."""
    way = direction(text)
    return Markup(f"<bdi>{escape(text)}</bdi>" if way == "auto" else f'<bdi dir="{way}">{escape(text)}</bdi>')
