"""Typed text to a Rewrite."""

import re
import unicodedata

from search_core.analysis import STOP_WORDS, fold, is_unspaced, words
from search_core.bundle import Bundle
from search_core.rewrite import Alternative, Rewrite, Slot

_QUOTED = re.compile(r'["“”„«]([^"“”„«»]*)["“”»]')
_MAX_SLOTS = 64
_MAX_CODE_WORDS = 4
_COMPLETIONS = 3
_COMPLETION_WEIGHT = 0.7
#: A word is read as unfinished only if a longer one is this many times commoner: "sys" is, "car" is not.
_COMMONER_ALONE = 100
_COMMONER_IN_CONTEXT = 3


def rewrite(text: str, bundle: Bundle) -> Rewrite:
    text = unicodedata.normalize("NFC", text)
    phrases = [
        Slot((Alternative(phrase, terms),), required=True)
        for phrase in _QUOTED.findall(text)
        if (terms := tuple(bundle.analyzer.terms(phrase)))
    ]
    loose = words(_QUOTED.sub(" ", text))
    completions = _completions(text, loose, bundle)
    slots = {
        term: Slot((Alternative(word, (term,)),))
        for word in _telling(loose, bool(phrases))
        for term in bundle.analyzer.word_terms(word)
    }
    plain = " ".join(_QUOTED.sub(r" \1 ", text).replace("*", " ").split())
    if completions:
        typed = Alternative(loose[-1], bundle.analyzer.word_terms(loose[-1]))
        slots[typed.terms[0]] = Slot((typed, *completions))
        if not text.endswith("*") or not bundle.vocabulary.count(fold(loose[-1])):
            plain = plain.removesuffix(loose[-1]) + completions[0].text
    return Rewrite(plain, (*phrases, *slots.values())[:_MAX_SLOTS], () if phrases else _codes(loose, bundle))


def _telling(typed: list[str], has_phrase: bool) -> list[str]:
    """The words without stop words, unless nothing else is left. "IT" among lower case is no stop word."""
    shouted = all(word.isupper() for word in typed)
    kept = [
        word
        for word in typed
        if fold(word) not in STOP_WORDS
        or (word.isupper() and len(word) > 1 and not shouted and word not in ("AND", "OR"))
    ]
    return kept if kept or has_phrase else typed


def _completions(text: str, typed: list[str], bundle: Bundle) -> tuple[Alternative, ...]:
    """What the last word may become, if the learner seems to be still typing it."""
    if not typed or not text.removesuffix("*").endswith(typed[-1]):
        return ()
    last = fold(typed[-1])
    if len(last) < 2 or not last.isalpha() or is_unspaced(last):
        return ()
    vocabulary = bundle.vocabulary
    before = fold(typed[-2]) if len(typed) > 1 else ""
    bar = 0 if text.endswith("*") else vocabulary.count(last)
    found = []
    if before and before not in STOP_WORDS and not vocabulary.count(f"{before} {last}"):
        pairs = (pair.rpartition(" ")[2] for pair, _ in vocabulary.completions(f"{before} {last}", _COMPLETIONS))
        found = [word for word in pairs if vocabulary.count(word) > _COMMONER_IN_CONTEXT * bar]
    if not found:
        found = [word for word, count in vocabulary.completions(last, _COMPLETIONS) if count > _COMMONER_ALONE * bar]
    terms = {bundle.analyzer.word_terms(word): word for word in reversed(found)}
    if bundle.analyzer.word_terms(last) in terms and not text.endswith("*"):
        return ()
    return tuple(Alternative(word, key, "completion", _COMPLETION_WEIGHT) for key, word in reversed(terms.items()))


def _codes(typed: list[str], bundle: Bundle) -> tuple[str, ...]:
    """Course codes in the text, however they are spaced. A bare number or word counts only as the whole text."""
    folded = list(map(fold, typed))
    spans = (
        "".join(folded[start : start + length])
        for start in range(len(folded))
        for length in range(1, _MAX_CODE_WORDS + 1)
    )
    keys = ["".join(folded), *(key for key in spans if not key.isalpha() and not key.isdigit())]
    return tuple(dict.fromkeys(key for key in keys if key in bundle.columns.codes))
