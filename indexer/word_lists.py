"""What published lists say of one language's words, by the language's name in lower case."""

from collections.abc import Mapping
from functools import cache

import opencc
import stopwordsiso
import wordfreq

from indexer.languages import language_code
from search_core.morphology import plain

#: Published stop words include "state", "time" and "work". Those that are this common only hold a sentence together.
_STOP_SHARE = 1.3e-3
_CHINESE_CHARACTERS = range(0x3400, 0xA000)


@cache
def frequencies(language: str) -> Mapping[str, float]:
    """Each word's share of general text, down to one in a million. Empty if there is no list for the language."""
    code = language_code(language)
    return {} if code == "en" and language != "english" else wordfreq.get_frequency_dict(code, "small")


@cache
def stop_words(language: str, min_share: float = _STOP_SHARE) -> frozenset[str]:
    """With their accents, which tell "où" from "ou" and "the" from "thé"."""
    code, shares = language_code(language), frequencies(language)
    listed = stopwordsiso.stopwords("no" if code == "nb" else code)
    return frozenset(word for word in listed if shares.get(word, 0) >= min_share)


def folded_stop_words(language: str) -> frozenset[str]:
    return frozenset(map(plain, stop_words(language)))


@cache
def simplified_characters() -> dict[int, str]:
    """One character for one, so that part of a word is written the same alone as within the word."""
    converted = opencc.OpenCC("t2s").convert("\n".join(map(chr, _CHINESE_CHARACTERS))).split("\n")
    return {code: other for code, other in zip(_CHINESE_CHARACTERS, converted, strict=True) if other != chr(code)}
