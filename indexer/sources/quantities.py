"""Prices, counts and ratings as people write them. A value that cannot be read raises ValueError."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from price_parser import Price

from indexer.sources.cells import as_line, literal

_NUMBER = re.compile(r"\d+(?:\.\d+)?[eE][+-]?\d+|\d+(?:[.,]\d+|[ '’]\d{3}(?!\d))*|(?<![^\W\d])[.,]\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3})?(?:\1\d{3})*(?<=\d{3})")
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "тыс": 1e3, "万": 1e4, "m": 1e6, "million": 1e6, "млн": 1e6}
_MULTIPLE = re.compile(rf" ?({'|'.join(_MULTIPLES)})(?![a-zčа-я])", re.IGNORECASE)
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


def number(digits: str, mark: str) -> float:
    """`mark` is the column's decimal mark, "" if unknown, or "whole" for a column with no fractions."""
    digits = re.sub(r"[ '’]", "", digits)
    marks = re.findall(r"[.,]", digits)
    if len(set(marks)) == 2:
        digits = digits.replace(marks[0], "")
    elif marks and _GROUPED.fullmatch(digits) and (len(marks) > 1 or marks[0] != mark):
        if marks == ["."] and not mark:
            raise ValueError(f"is ambiguous; write {digits.replace('.', '')} or {float(digits):.2f}")
        digits = digits.replace(marks[0], "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None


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
        if multiple := _MULTIPLE.match(rest):
            amount = number(found[0].replace(",", "."), ".") * _MULTIPLES[multiple[1].lower()]
        else:
            amount = number(found[0], mark)
        if re.search(r"[-−]\W?$", text[: found.start()]):
            amount = -amount
    if not (math.isfinite(amount) and 0 <= amount < 1e15):
        raise ValueError("is out of range")
    return amount, rest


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
    return round(_amount(value, "whole")[0])


def as_rating(value: Any, scale: int = 5) -> float | None:
    """Out of 5. Catalogues write 0 for a course that nobody has rated."""
    text = _text(value)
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
    """The scale of a column's bare numbers, judged by their median so that one slip does not rescale all."""
    texts = (str(value).replace(",", ".") for value in values)
    bare = sorted(n for text in texts if re.fullmatch(r"\d+(\.\d+)?", text) and (n := float(text)))
    middle = bare[(len(bare) - 1) // 2] if len(bare) > 1 else 0
    return 5 if middle <= 5 else 10 if middle <= 10 else 100
