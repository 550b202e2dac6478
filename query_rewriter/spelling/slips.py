"""How likely a learner who means one word is to type another. Chances are powers of ten."""

import math
from functools import lru_cache

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_PLACES = {key: (row, column + row * 0.4) for row, keys in enumerate(_KEYBOARD) for column, key in enumerate(keys)}
_BESIDE = {
    a + b for a, (y, x) in _PLACES.items() for b, (v, u) in _PLACES.items() if abs(y - v) <= 1 and abs(x - u) <= 1.01
}
_VOWELS = "aeiouy"
_ALIKE = {a + b for group in (_VOWELS, "csz", "ckq", "gj", "mn", "dt", "fv", "bp") for a in group for b in group}

_DOUBLING = -2.3
_OMISSION = -2.7
_SWAP = -2.8
_NEAR_LETTER = -3.5
#: The right letters in another order.
_SHUFFLE = -4.0
_ANY_LETTER = -4.9
#: People seldom get the first letter wrong.
_FIRST_LETTER = -1.2
#: One who is unsure of a word errs again more readily than two slips would coincide.
_UNSURE = 0.4
MISSING_SPACE = -3.5
EXTRA_SPACE = -2.4


@lru_cache(maxsize=1 << 14)
def slip_chance(typed: str, meant: str) -> float:
    """That of the likeliest run of omissions, additions, swaps and wrong letters."""
    shuffled = _SHUFFLE if sorted(typed) == sorted(meant) else -math.inf
    # Letters that agree at either end are no part of the slip, though one is kept to show a doubling.
    shorter = min(len(typed), len(meant))
    head = next((at for at in range(shorter) if typed[at] != meant[at]), shorter)
    tail = next((at for at in range(shorter - head) if typed[-1 - at] != meant[-1 - at]), shorter - head)
    first = _FIRST_LETTER * (head == 0)
    typed, meant = (word[max(0, head - 1) : len(word) - max(0, tail - 1)] for word in (typed, meant))

    added = [_addition(typed, at) + _UNSURE for at in range(len(typed))]
    left_out = [(_DOUBLING if letter in _around(meant, at) else _OMISSION) + _UNSURE for at, letter in enumerate(meant)]
    table = [[sum(left_out[:end]) for end in range(len(meant) + 1)]]
    for i, letter in enumerate(typed):
        row = [table[i][0] + added[i]]
        for j, wanted in enumerate(meant):
            near = letter + wanted in _BESIDE or letter + wanted in _ALIKE
            wrong = 0 if letter == wanted else (_NEAR_LETTER if near else _ANY_LETTER) + _UNSURE
            best = max(table[i][j] + wrong, table[i][j + 1] + added[i], row[j] + left_out[j])
            if i and j and letter == meant[j - 1] and typed[i - 1] == wanted:
                best = max(best, table[i - 1][j - 1] + _SWAP + _UNSURE)
            row.append(best)
        table.append(row)
    return max(table[-1][-1] - _UNSURE, shuffled) + first


def _addition(typed: str, at: int) -> float:
    letter, around = typed[at], _around(typed, at)
    if letter in around:
        return _DOUBLING
    return _NEAR_LETTER if letter in _VOWELS or any(letter + other in _BESIDE for other in around) else _ANY_LETTER


def _around(word: str, at: int) -> str:
    return word[max(0, at - 1) : at] + word[at + 1 : at + 2]
