"""Groups the items of a stated prerequisite into needs, by its "and", "or" and punctuation."""

import re
from collections.abc import Callable
from itertools import chain, product
from math import prod
from typing import NamedTuple

#: Any one of these terms meets the need.
Need = tuple[int, ...]

_CLAUSES = re.compile(r"[;|\n•●\ufffd]|(?:^|\s)(?:\*|(?:[-+]|\d\))\s)")
_JOINTS = re.compile(
    r"(,? *(?<![\w-])(?:and/or|or|ou|and|et|as well as|plus)(?![\w-])|,? [yo] |[,&()]|/(?=[A-Z\ue000-\uf8ff])| \+ )",
    re.IGNORECASE,
)
_OR = re.compile(r"\b(?:or|ou|o)\b|/", re.IGNORECASE)
_CHOICE = re.compile(
    r"\b(?:one|any|either)(?: course)? (?:of|from)\b( the following[\s:–—-]*)?|\beither\b", re.IGNORECASE
)
#: The "or" in these joins no two prerequisites.
_IDIOMS = re.compile(
    r"\b(?:(?:credit|completion)(?: \w+)?,? or (?:concurrent )?|concurrent )(?:registration|enroll?ment) in\b"
    r"|\b(?:an? )?(?:grade of )?[A-D][+-]? or (?:better|higher|above)|\bor (?:higher|above|more)\b",
    re.IGNORECASE,
)
#: "A and B, or C and D" takes four needs to say. Beyond this many, only the first alternative is kept.
_MAX_NEEDS = 8


class _Item(NamedTuple):
    text: str
    terms: list[int]
    after_comma: bool
    after_or: bool
    after_and: bool


def grouped(text: str, read: Callable[[str, str], list[int]]) -> list[Need]:
    """`read` gives the terms of an item, and is told what precedes it: ";" at a clause's start, "," or a word."""
    needs: list[Need] = []
    text = _IDIOMS.sub("", text)
    # Semicolons part the options of "one of the following: A; B; or C".
    if (choice := _CHOICE.search(text)) and choice[1] and re.search(r"; or\b", text[choice.end() :]):
        text = text[: choice.end()] + text[choice.end() :].replace(";", ",")
    else:
        text = _CHOICE.sub(lambda one: "one of " if one[1] else one[0], text)
    for clause in _CLAUSES.split(text):
        own = _clause(_items(clause, read))
        needs = _either([needs, own]) if _OR.match(clause.strip()) else needs + own
    return list(dict.fromkeys(needs))


def _items(clause: str, read: Callable[[str, str], list[int]]) -> list[_Item]:
    pieces = ["", *_JOINTS.split(clause)]
    items: list[_Item] = []
    joint = ""
    for before, piece in zip(pieces[::2], pieces[1::2], strict=True):
        joint += before
        if text := piece.strip(" .:[]\"'"):
            after_comma, after_or = bool(re.search("[,()]", joint)), bool(_OR.search(joint))
            terms = read(text, ";" if not items else "," if after_comma else joint)
            items.append(_Item(text, terms, after_comma, after_or, not after_or and bool(joint.strip(" ,"))))
            joint = ""
    return items


def _clause(items: list[_Item]) -> list[Need]:
    """A choice opens with "one of", and the next "and" closes."""
    for start, item in enumerate(items):
        if _CHOICE.search(item.text):
            later = range(start + 1, len(items))
            end = next((at for at in later if items[at].after_and or _CHOICE.search(items[at].text)), len(items))
            options = tuple(dict.fromkeys(term for one in items[start:end] for term in one.terms))
            before, own = _series(items[:start]), [options] if options else []
            return (_either([before, own]) if item.after_or else before + own) + _clause(items[end:])
    return _series(items)


def _series(items: list[_Item]) -> list[Need]:
    """A comma means the word that ends its series: "A, B, or C" is one need, and "A, B or C, and D" three."""
    groups: list[list[_Item]] = []
    for item in items:
        if item.after_comma or not groups:
            groups.append([])
        groups[-1].append(item)
    needs: list[Need] = []
    series: list[list[Need]] = []
    is_plain = True
    for at, group in enumerate(groups):
        first, own = group[0], _without_commas(group)
        is_last = not any(later[0].after_and for later in groups[at + 1 :])
        ends_choice = is_plain and is_last and len(group) > 1 and group[1].after_or and _is_option(group[1])
        if first.after_and:
            needs += chain.from_iterable(series)
            series = []
        if (first.after_or and own) or (is_plain and not own and _is_option(first)):
            series = [_either([*series, own] if is_plain else [list(chain.from_iterable(series)), own])]
        elif ends_choice and series:
            series = [_either([*series, own])]
        else:
            series.append(own)
        is_plain &= len(group) == 1 and not first.after_and
    return [*needs, *chain.from_iterable(series)]


def _is_option(item: _Item) -> bool:
    """In "A, B, or consent of instructor", both A and B are needed. In "A, B, or equivalent", one will do."""
    return bool(item.terms) or item.text.lower() in ("equivalent", "the equivalent")


def _without_commas(items: list[_Item]) -> list[Need]:
    """Here "or" binds more tightly than "and"."""
    needs: list[Need] = []
    is_open = False
    for item in items:
        terms = list(item.terms)
        if terms and item.after_or and is_open:
            needs[-1] = tuple(dict.fromkeys((*needs[-1], terms.pop(0))))
        needs += zip(terms)
        is_open = bool(item.terms) or (is_open and item.after_or)
    return needs


def _either(alternatives: list[list[Need]]) -> list[Need]:
    """The needs that are all met when those of any one alternative are."""
    alternatives = [needs for needs in alternatives if needs]
    if not alternatives or prod(map(len, alternatives)) > _MAX_NEEDS:
        return alternatives[0] if alternatives else []
    needs = [tuple(dict.fromkeys(chain.from_iterable(picked))) for picked in product(*alternatives)]
    return [need for need in needs if not any(set(other) < set(need) for other in needs)]
