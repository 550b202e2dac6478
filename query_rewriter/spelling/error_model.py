"""The error model: how likely a learner who means one word is to type another, as a base-10 log probability."""

import math
import re
from functools import lru_cache

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_PLACES = {key: (row, column + row * 0.4) for row, keys in enumerate(_KEYBOARD) for column, key in enumerate(keys)}
_BESIDE = {
    a + b for a, (y, x) in _PLACES.items() for b, (v, u) in _PLACES.items() if abs(y - v) <= 1 and abs(x - u) <= 1.01
}
_VOWELS = "aeiouy"
_SYLLABLE = re.compile(f"[{_VOWELS}]+")
_ALIKE = {a + b for group in ("csz", "ckq", "gj", "mn", "dt", "fv", "bp") for a in group for b in group}

#: Base-10 log probabilities of each kind of typing error, likeliest first.
_DOUBLING = -2.3
_DELETION = -2.7
_TRANSPOSITION = -2.8
_NEAR_LETTER = -3.5
#: The right letters in another order.
_SHUFFLE = -4.0
#: Far less likely than a letter that is near on the keyboard or in sound.
_ANY_LETTER = -4.9
#: People seldom get the first letter wrong.
_FIRST_LETTER = -1.2
#: One who is unsure of a word errs again more readily than two edits would coincide.
_UNSURE = 0.4
#: Log probabilities too: two words typed as one, and one word typed as two.
MISSING_SPACE = -3.5
EXTRA_SPACE = -2.4


@lru_cache(maxsize=1 << 14)
def log_probability(typed: str, meant: str) -> float:
    """That of the likeliest run of edits: deletions, insertions, transpositions and substitutions."""
    shuffled = _SHUFFLE if sorted(typed) == sorted(meant) else -math.inf
    # Unstressed vowels sound alike. The vowel of a word with one syllable is stressed, so it is seldom mistaken.
    alike_vowels = _VOWELS if len(_SYLLABLE.findall(meant.removesuffix("e"))) > 1 else ""
    # Letters that agree at either end are no part of an edit, though one is kept to show a doubling.
    shorter = min(len(typed), len(meant))
    head = next((at for at in range(shorter) if typed[at] != meant[at]), shorter)
    tail = next((at for at in range(shorter - head) if typed[-1 - at] != meant[-1 - at]), shorter - head)
    first = _FIRST_LETTER * (head == 0)
    typed, meant = (word[max(0, head - 1) : len(word) - max(0, tail - 1)] for word in (typed, meant))

    inserted = [_insertion(typed, at) + _UNSURE for at in range(len(typed))]
    deleted = [(_DOUBLING if letter in _around(meant, at) else _DELETION) + _UNSURE for at, letter in enumerate(meant)]
    table = [[sum(deleted[:end]) for end in range(len(meant) + 1)]]
    for i, letter in enumerate(typed):
        row = [table[i][0] + inserted[i]]
        for j, wanted in enumerate(meant):
            near = letter + wanted in _BESIDE or letter + wanted in _ALIKE
            near = near or (letter in alike_vowels and wanted in alike_vowels)
            wrong = 0 if letter == wanted else (_NEAR_LETTER if near else _ANY_LETTER) + _UNSURE
            best = max(table[i][j] + wrong, table[i][j + 1] + inserted[i], row[j] + deleted[j])
            if i and j and letter == meant[j - 1] and typed[i - 1] == wanted:
                best = max(best, table[i - 1][j - 1] + _TRANSPOSITION + _UNSURE)
            row.append(best)
        table.append(row)
    return max(table[-1][-1] - _UNSURE, shuffled) + first


def surprise(log_probability: float) -> float:
    """How far an error's log probability lies below that of any one commonplace edit, such as a transposition."""
    return max(0.0, _TRANSPOSITION - log_probability)


def _insertion(typed: str, at: int) -> float:
    letter, around = typed[at], _around(typed, at)
    if letter in around:
        return _DOUBLING
    return _NEAR_LETTER if letter in _VOWELS or any(letter + other in _BESIDE for other in around) else _ANY_LETTER


def _around(word: str, at: int) -> str:
    return word[max(0, at - 1) : at] + word[at + 1 : at + 2]
