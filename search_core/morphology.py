"""How each language changes a word: its letters, stems, plurals and prefixes. A language is named in lower case."""

import threading
from functools import cache

import regex
import Stemmer

from search_core.analysis import fold

STEMMERS = (*Stemmer.algorithms(), "none")
_STEMMING = threading.Lock()  # a Snowball stemmer keeps state between calls

#: Vowel signs, and the stroke that stretches an Arabic word. Most writers leave them out.
_OPTIONAL_MARKS = regex.compile(r"[\p{Mn}&&[\u0591-\u06ff]]|\u0640", regex.V1)
#: Letters that writers use for one another, or that Arabic and Persian keyboards encode differently.
_LETTER_VARIANTS = str.maketrans("أإآٱىیئؤةۀک", "اااايييوههك")
_HEBREW_FINALS = str.maketrans("ךםןףץ", "כמנפצ")
#: Snowball has no Hebrew. These are the endings of number and gender, with no letter in its final form.
_HEBREW_ENDING = regex.compile(r"(?<=\w{3})(?:ימ|ות|ה|ת)$")

#: The article, alone and after a conjunction or preposition, where it is written as part of the next word.
ARTICLES = {"arabic": ("ال", "لل", "وال", "بال", "كال", "فال", "ولل"), "hebrew": ("ה", "וה", "מה", "שה")}
#: The conjunctions and prepositions that are written so.
PARTICLES = {"arabic": ("و", "ب", "ل"), "hebrew": ("ו", "ב", "ל", "מ", "ש", "כ", "וב", "ול", "ומ", "שב")}
_MIN_BASE = 3

#: The endings of a folded singular and of its plural. One that also makes other words, as the German -er, is left out.
PLURAL_ENDINGS = {
    language: tuple(tuple(pair.split("/")) for pair in pairs.split())
    for language, pairs in {
        "arabic": "/ات ه/ات /ون /ين",
        "catalan": "/s a/es /ns /os ca/ques ga/gues",
        "danish": "/e /r /er",
        "dutch": "/s /en /n heid/heden",
        "english": "/s /es y/ies",
        "french": "/s /x al/aux ail/aux",
        "german": "/e /n /en /s in/innen um/en",
        "hebrew": "/ים /ות ה/ות ת/ות ם/מים ן/נים ך/כים",
        "italian": "o/i a/e e/i io/i ma/mi ista/isti co/chi go/ghi ca/che ga/ghe",
        "norwegian": "/r /er",
        "portuguese": "/s /es ao/oes ao/aes l/is il/is m/ns",
        "spanish": "/s /es z/ces",
        "swedish": "/r /er /ar /n a/or e/ar",
        "turkish": "/ler /lar",
    }.items()
}
#: The endings of nouns and adjectives. Those of verbs make another word.
RUSSIAN_CASES = frozenset(
    """а я о е у ю ы и ь й ам ям ах ях ами ями ов ев ей ой ом ем ью ье ья ьи ьев ьям ьях ьями ьей ьем ия ие ии ию ий
    ией ием иям иях иями иев ый ая яя ое ее ые ого его ому ему ым им ую юю ых их ыми ими""".split()  # noqa: SIM905
)


def plain_letters(word: str) -> str:
    return _OPTIONAL_MARKS.sub("", word).translate(_LETTER_VARIANTS)


def plain(word: str) -> str:
    return fold(word) if word.isascii() else plain_letters(fold(word))


def has_stems(language: str) -> bool:
    return language == "hebrew" or language in STEMMERS[:-1]


def snowball_stem(word: str, language: str) -> str:
    with _STEMMING:
        return _stemmer(language).stemWord(word)


def stems(word: str, language: str) -> set[str]:
    """Of the word as it is spelt and as it is folded. A stemmer needs the accents, and learners leave them out."""
    if language == "hebrew":
        return {_HEBREW_ENDING.sub("", plain(word).translate(_HEBREW_FINALS))}
    return {plain(snowball_stem(spelling, language)) for spelling in {word.lower(), plain(word)}}


def other_numbers(word: str, language: str) -> list[str]:
    """What the plural of a folded word would be, or its singular. Most of these are no words."""
    swaps = (swap for pair in PLURAL_ENDINGS.get(language, ()) for swap in (pair, pair[::-1]))
    others = (word.removesuffix(old) + new for old, new in swaps if word.endswith(old))
    return [other for other in others if min(len(word), len(other)) >= _MIN_BASE]


def without_prefix(word: str, prefixes: tuple[str, ...]) -> list[str]:
    """What may be left of the word, with the longest first."""
    bases = (word.removeprefix(prefix) for prefix in sorted(prefixes, key=len) if word.startswith(prefix))
    return [base for base in bases if len(base) >= _MIN_BASE]


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
