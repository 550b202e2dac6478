"""Digits with any country's decimal mark and grouping."""

import re

_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3})?(?:\1\d{3})*(?<=\d{3})")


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
