"""The error model: how likely a learner who means one word is to type another, as a base-10 log probability."""

import math
import re
from functools import cache, lru_cache
from itertools import accumulate

_QWERTY = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_CYRILLIC = ("йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю")
#: The keyboards that a language is also typed on. Their letters are folded, as the words' are.
_NATIONAL = {
    "fr": ("azertyuiop", "qsdfghjklm", "wxcvbn"),
    "de": ("qwertzuiop", "asdfghjkl", "yxcvbnm"),
    "es": ("qwertyuiop", "asdfghjkln", "zxcvbnm"),
}
_VOWELS = "aeiouyаеиоуыэюя"
_SYLLABLE = re.compile(f"[{_VOWELS}]+")
_SOUNDS = ("csz", "ckq", "gj", "mn", "dt", "fv", "bp", "зс", "дт", "вф", "бп", "гк", "жшщ", "ьъ", "ий")
#: Letters that sound alike in one language only.
_NATIONAL_SOUNDS = {"es": ("bv",)}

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
def log_probability(typed: str, meant: str, language: str = "en") -> float:
    """That of the likeliest run of edits: deletions, insertions, transpositions and substitutions."""
    beside = _beside(language)
    shuffled = _SHUFFLE if sorted(typed) == sorted(meant) else -math.inf
    # Unstressed vowels sound alike. The vowel of a word with one syllable is stressed, so it is seldom mistaken.
    alike_vowels = _VOWELS if len(_SYLLABLE.findall(meant.removesuffix("e"))) > 1 else ""
    # Letters that agree at either end are no part of an edit, though one is kept to show a doubling.
    shorter = min(len(typed), len(meant))
    head = next((at for at in range(shorter) if typed[at] != meant[at]), shorter)
    tail = next((at for at in range(shorter - head) if typed[-1 - at] != meant[-1 - at]), shorter - head)
    first = _FIRST_LETTER * (head == 0)
    typed, meant = (word[max(0, head - 1) : len(word) - max(0, tail - 1)] for word in (typed, meant))

    inserted = [_insertion(typed, at, beside) + _UNSURE for at in range(len(typed))]
    deleted = [(_DOUBLING if letter in _around(meant, at) else _DELETION) + _UNSURE for at, letter in enumerate(meant)]
    table = [list(accumulate(deleted, initial=0.0))]
    for i, (letter, insertion) in enumerate(zip(typed, inserted, strict=True)):
        above, near = table[i], _near_letters(letter, language) + (alike_vowels if letter in alike_vowels else "")
        row = [best := above[0] + insertion]
        for j, wanted in enumerate(meant):
            wrong = 0 if letter == wanted else (_NEAR_LETTER if wanted in near else _ANY_LETTER) + _UNSURE
            best = max(above[j] + wrong, above[j + 1] + insertion, best + deleted[j])
            if i and j and letter == meant[j - 1] and typed[i - 1] == wanted:
                best = max(best, table[i - 1][j - 1] + _TRANSPOSITION + _UNSURE)
            row.append(best)
        table.append(row)
    return max(table[-1][-1] - _UNSURE, shuffled) + first


def surprise(log_probability: float) -> float:
    """How far an error's log probability lies below that of any one commonplace edit, such as a transposition."""
    return max(0.0, _TRANSPOSITION - log_probability)


@cache
def _beside(language: str) -> frozenset[str]:
    """Each two letters whose keys touch."""
    pairs = set()
    for keyboard in (_QWERTY, _CYRILLIC, _NATIONAL.get(language, ())):
        keys = [(key, row, column + row * 0.4) for row, line in enumerate(keyboard) for column, key in enumerate(line)]
        pairs |= {a + b for a, y, x in keys for b, v, u in keys if abs(y - v) <= 1 and abs(x - u) <= 1.01}
    return frozenset(pairs)


@lru_cache(maxsize=1 << 10)
def _near_letters(letter: str, language: str) -> str:
    """On the keyboard or in sound."""
    sounds = [group for group in (*_SOUNDS, *_NATIONAL_SOUNDS.get(language, ())) if letter in group]
    return "".join([*sounds, *(pair[1] for pair in _beside(language) if pair[0] == letter)])


def _insertion(typed: str, at: int, beside: frozenset[str]) -> float:
    letter, around = typed[at], _around(typed, at)
    if letter in around:
        return _DOUBLING
    return _NEAR_LETTER if letter in _VOWELS or any(letter + other in beside for other in around) else _ANY_LETTER


def _around(word: str, at: int) -> str:
    return word[max(0, at - 1) : at] + word[at + 1 : at + 2]
