"""AND, OR, NOT, minus, quotes and brackets, multiplied out into plain searches. No mistake in them is an error."""

import re
from collections import deque
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from search_core.analysis import words
from search_core.errors import BadRequestError

OPERATORS = ("AND", "OR", "NOT")
QUOTED = re.compile(r'["“”„«]([^"“”„«»]*)["“”»]')
#: Brackets multiply out, and each result is one more search for the engine.
MAX_SEARCHES = 24
#: Over all of a query's alternatives, each of which is embedded and searched for apart.
MAX_ALTERNATIVE_WORDS = 120
_TOKEN = re.compile(rf'{QUOTED.pattern}|(?<![^\s(])-(?=\d*[^\W\d]|["“„«(.])|[()]|[^\s()"“”„«»]+')
#: A text with none of these has no syntax.
_SIGNS = frozenset('"“”„«»()-')
#: Deeper than anybody nests brackets by hand, and far from Python's limit on recursion.
_MAX_DEPTH = 8


class Operand(msgspec.Struct, frozen=True):
    text: str
    quoted: bool = False
    required: bool = False


class Conjunction(msgspec.Struct, frozen=True):
    operands: tuple[Operand, ...] = ()
    excluded: tuple["Conjunction", ...] = ()

    @property
    def size(self) -> int:
        return 1 + sum(other.size for other in self.excluded)

    @property
    def length(self) -> int:
        return sum(len(words(operand.text)) for operand in self.operands)


def parse(text: str, phrase_length: Callable[[list[str]], int]) -> list[Conjunction]:
    """The searches whose union is the query. OR binds loosest, and an exclusion holds throughout its brackets.

    `phrase_length` tells how many of some words make up the term that they start with, which is what NOT excludes.
    """
    if _SIGNS.isdisjoint(text) and not any(map(text.__contains__, OPERATORS)):
        return [search] if (search := literal(text)).operands else []
    searches = _Parser(text, phrase_length).level(0)
    if len(searches) > 1 and sum(search.length for search in searches) > MAX_ALTERNATIVE_WORDS:
        raise BadRequestError(
            f"With its alternatives multiplied out, the query has more than {MAX_ALTERNATIVE_WORDS} words. "
            "Use fewer words or fewer ORs."
        )
    return searches


def literal(text: str) -> Conjunction:
    """The text as one search, in which nothing is an operator."""
    return Conjunction(tuple([Operand(token) for token in text.split() if words(token)]))


class _Parser:
    def __init__(self, text: str, phrase_length: Callable[[list[str]], int]) -> None:
        self._tokens = deque(found[0] for found in _TOKEN.finditer(text) if found[0] != "-" or _is_minus(found))
        self._phrase_length = phrase_length

    def level(self, depth: int) -> list[Conjunction]:
        sides: list[list[list[Conjunction]]] = [[]]
        joined: set[int] = set()
        excluded: list[Conjunction] = []
        while self._tokens:
            token = self._tokens.popleft()
            if token == ")" and depth:
                break
            if token == "OR":
                sides.append([])
            elif token == "AND":
                if sides[-1] and self._tokens and self._tokens[0] not in (*OPERATORS, "-", ")"):
                    joined.add(len(sides) - 1)
            elif token in ("NOT", "-"):
                excluded += self._negated(depth, whole_term=token == "NOT")
            elif unit := self._unit(token, depth):
                sides[-1].append(unit)
        found = [one for at, units in enumerate(sides) if units for one in _product(units, at in joined)]
        found = found or [Conjunction()] * bool(excluded)
        return _checked([replace(one, excluded=(*one.excluded, *excluded)) for one in dict.fromkeys(found)])

    def _negated(self, depth: int, *, whole_term: bool) -> list[Conjunction]:
        if not self._tokens or self._tokens[0] in (*OPERATORS, "-", ")"):
            return []
        token = self._tokens.popleft()
        if token == "(" or QUOTED.match(token):
            return self._unit(token, depth)
        length = self._phrase_length([token, *self._tokens][:3]) if whole_term else 1
        term = " ".join([token, *(self._tokens.popleft() for _ in range(length - 1))])
        return [Conjunction((Operand(term, quoted=True),))] if words(term) else []

    def _unit(self, token: str, depth: int) -> list[Conjunction]:
        if token == "(":
            return self.level(depth + 1) if depth < _MAX_DEPTH else []
        quoted = QUOTED.match(token)
        return [Conjunction((Operand(quoted[1] if quoted else token, bool(quoted)),))] if words(token) else []


def _is_minus(found: re.Match[str]) -> bool:
    """A dash between spaces is punctuation."""
    return bool(found.string[found.end() : found.end() + 1].strip())


def _product(units: list[list[Conjunction]], required: bool) -> list[Conjunction]:
    found = [Conjunction()]
    for unit in units:
        found = _checked([Conjunction(a.operands + b.operands, a.excluded + b.excluded) for a in found for b in unit])
    if required:
        return [
            replace(one, operands=tuple(replace(operand, required=True) for operand in one.operands)) for one in found
        ]
    return found


def _checked(found: list[Conjunction]) -> list[Conjunction]:
    if len(found) + sum(other.size for other in {other for one in found for other in one.excluded}) > MAX_SEARCHES:
        raise BadRequestError(f"The query has too many alternatives and exclusions. Keep them to {MAX_SEARCHES}.")
    return found
