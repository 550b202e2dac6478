"""Prices, counts and ratings as people write them. A value that cannot be read raises ValueError."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from price_parser import Price

from indexer.sources.cells import as_line
from indexer.sources.literals import literal
from search_core.numerals import number

_NUMBER = re.compile(r"\d+(?:\.\d+)?[eE][+-]?\d+|\d+(?:[.,]\d+|[ '’]\d{3}(?!\d))*|(?<![^\W\d])[.,]\d+")
# Patterns for the words that multiply a number.
_MULTIPLES = {
    r"k|thousands?|tsd|tausend|mille|mila|mil|tys|тыс(?:яч[аи]?)?|bin|ribu|rb|nghìn|千|천": 1e3,
    r"万|萬|만": 1e4,
    r"lakhs?|lacs?|लाख": 1e5,
    r"m|mn|mio|mln|mi|millions?|millionen|mill[oó]n(?:es)?|milh(?:ão|ões)|milion[ei]": 1e6,
    r"млн|миллион(?:а|ов)?|juta|jt|triệu|百万": 1e6,
    r"crores?|करोड़": 1e7,
    r"亿|億|억": 1e8,
    r"bn|billions?|mrd|milliards?|млрд": 1e9,
}
# After a price these may also be lei, credits, baht or weeks, so they multiply only counts and rupees.
_SHORT_MULTIPLES = {"w(?!/)": 1e4, "l": 1e5, "cr": 1e7, "b": 1e9}
_WORD_END = r"(?![a-zà-ɏа-яё'’])"
_RUPEES = re.compile(r"₹|\b(?:rs|inr)(?![a-z])", re.IGNORECASE)
_RATERS = r"reviews?|ratings|votes?|avis|bewertungen|reseñas|opiniones|valoraciones|avaliações|отзыв\w*|оцен(?:ок|ки)"
_RATER_COUNT = re.compile(
    rf"(?<![\d.,/])(?:\d{{1,9}}(?:[., ]\d{{3}}){{0,3}}|\d{{1,3}}(?:[.,]\d\d?)? ?[km])\+? ?(?:{_RATERS})\b"
    r"|^1 rating$|\b(?:reviews|votes): ?\d+(?:,\d{3})*(?![\d.,/])",
    re.IGNORECASE,
)
_FREE = re.compile(r"(free|gratuite?|gratuito|gr[aá]tis|kostenlos|бесплатно|no cost)\b(?! trial)|免费", re.I)
_OUT_OF = re.compile(r"\s*(?:stars? )?(?:/|out of|of|sur|von|из)\s*(\d+)")


def decimal_mark(values: Iterable[Any]) -> str:
    """The mark that a column's unambiguous numbers use, if they agree: it settles what 1.234 means."""
    marks = {
        found[1]
        for value in values
        if isinstance(value, str) and (found := re.search(r"\d([.,])\d{1,2}(?![\d.,])", value))
    }
    return marks.pop() if len(marks) == 1 else ""


def _text(value: Any) -> str:
    return unicodedata.normalize("NFKC", as_line(literal(value)))


def _amount(value: Any, mark: str) -> tuple[float, str]:
    """The first number in a cell, and the text after it."""
    if type(value) is float:
        amount, rest = value, ""
    else:
        text = _text(value)
        found = _NUMBER.search(text)
        # A spreadsheet's #DIV/0! would otherwise make a course free.
        if not found or text.startswith("#"):
            raise ValueError("is not a number")
        rest = text[found.end() :]
        multiple = _multiple(rest, short=mark == "whole" or bool(_RUPEES.search(text)))
        if multiple > 1:
            # 1.1 * 100,000 is not whole in binary.
            amount = round(number(found[0].replace(",", "."), ".") * multiple, 2)
        else:
            amount = number(found[0], mark)
        if re.search(r"[-−]\W?$", text[: found.start()]):
            amount = -amount
    if not (math.isfinite(amount) and 0 <= amount < 1e15):
        raise ValueError("is out of range")
    return amount, rest


def _multiple(text: str, *, short: bool) -> float:
    """The product of the number words that a text opens with, as in "lakh" or "mil millones"."""
    if text:
        for pattern, multiple in (_MULTIPLES | _SHORT_MULTIPLES if short else _MULTIPLES).items():
            if found := re.match(rf" ?(?:{pattern}){_WORD_END}", text[:40], re.IGNORECASE):
                return multiple * _multiple(text[found.end() : 40], short=False)
    return 1


def as_price(value: Any, mark: str) -> float:
    if _FREE.match(_text(value)):
        return 0.0
    amount, rest = _amount(value, mark)
    if rest.lstrip().startswith("%"):
        raise ValueError("is a percentage")
    if _NUMBER.search(rest):
        raise ValueError("holds more than one number")
    return amount


def currency_in(text: str) -> str:
    return Price.fromstring(text).currency or ""


def as_count(value: Any) -> int:
    amount, rest = _amount(value, "whole")
    # A count has no fraction, so the word after one is a multiple.
    if amount % 1 and rest.lstrip()[:1].isalpha() and _multiple(rest, short=True) == 1:
        raise ValueError("is in a unit that is not known; write it in full, or with k or M")
    return round(amount)


def as_rating(value: Any, scale: int = 5) -> float | None:
    """Out of 5. Catalogues write 0 for a course that nobody has rated."""
    text, counts = _RATER_COUNT.subn("", _text(value))
    if counts and "★" not in text and not _NUMBER.search(text):
        raise ValueError("is a number of reviews, not a rating")
    if "★" in text and not _NUMBER.search(text):
        amount, scale = float(text.count("★")), 5
    else:
        amount, rest = _amount(text.replace(",", "."), ".")
        if stated := _OUT_OF.match(rest):
            scale = int(stated[1])
        elif rest.lstrip().startswith("%"):
            scale = 100
    if amount > scale:
        raise ValueError(f"is more than {scale}")
    return round(amount * 5 / scale, 4) if amount else None


def rating_scale(values: Iterable[Any]) -> int:
    """The scale of a column's bare numbers, judged by their median so that one typo does not rescale all."""
    texts = (str(value).replace(",", ".") for value in values)
    bare = sorted(n for text in texts if re.fullmatch(r"\d+(\.\d+)?", text) and (n := float(text)))
    middle = bare[(len(bare) - 1) // 2] if len(bare) > 1 else 0
    return 5 if middle <= 5 else 10 if middle <= 10 else 100
