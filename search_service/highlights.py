"""Marks a query's words in a course's text, as HTML in which the text stays text."""

import html
import re
import string
import unicodedata
from collections.abc import Callable

from search_core.analysis import WORD, fold, is_unspaced, words
from search_core.analyzer import Analyzer
from search_core.rewrite import Rewrite
from search_core.word_forms import WordForms

#: No part of a compound has fewer letters.
_MIN_PART = 3
#: The letters that an English term may end in and its word lack there, as in city and citi, or hoping and hope.
_ENGLISH_ENDINGS = "eilsyz"
_ASCII = bytes(range(128))
_ONLY_LETTERS = bytes(code if chr(code) in string.ascii_lowercase else ord(" ") for code in range(256))
#: Up to this many characters outside ASCII are quicker to replace one by one than the whole text is to translate.
_FEW_CHARACTERS = 24
#: A word in Hebrew or Arabic letters. Marks and variant letters may hide its start, so each one is analysed.
_POINTED = re.compile(r"[\u05d0-\u06ff][\u0591-\u06ff]*")
Span = tuple[int, int]


class _Folding(dict[int, str]):
    """Folds one character to one character, so that a position in folded text holds in the original."""

    def __missing__(self, code: int) -> str:
        self[code] = fold(chr(code)).lower()[:1] or " "
        return self[code]


_FOLDING = _Folding()


class Highlighter:
    def __init__(self, rewrite: Rewrite, analyzer: Analyzer, forms: WordForms | None = None) -> None:
        alternatives = rewrite.alternatives
        self._stems = {term for one in alternatives if not one.exact for term in one.terms}
        self._exact = {
            term for one in alternatives if one.exact for term in analyzer.exact_terms(" ".join(words(one.text)))
        }
        self._analyzer = analyzer
        terms = self._stems | self._exact
        starts = {_start(term, analyzer.language) for term in terms}
        self._forms = forms if rewrite.is_foreign else None
        # Only languages in Latin letters have their compounds split, and those letters fold to ASCII.
        parts = (term for one in alternatives if self._forms and len(one.text) >= _MIN_PART for term in one.terms)
        self._in_compounds = {_start(term, analyzer.language) for term in parts if term.isascii()}
        # A short start is inside many words. One of plain letters is sought after a space, with all else blanked out.
        plain = {start for start in starts - self._in_compounds if start.isascii() and start.isalpha()}
        self._after_space = {start: f" {start}" for start in plain}
        self._anywhere = {start: start for start in starts - plain}
        self._lengths: dict[str, int] = {}
        self._seeks_pointed = any(map(_POINTED.match, terms))
        self._simplified = analyzer.simplified if any(map(is_unspaced, terms)) else None

    def whole(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        return marked(text, self.spans(text), 0, len(text))

    def spans(self, text: str) -> list[Span]:
        """Every match, in order. The text has composed accents."""
        folded = _folded(text)
        if self._simplified:
            folded = folded.translate(self._simplified)
        spans, reached = list[Span](), 0
        for at, start in self._places(text, folded):
            end = at
            if start in self._after_space and (at == 0 or text[at - 1] == " "):
                # No word spans a space, and a page has the same few runs between spaces again and again.
                run = text[at : text.find(" ", at) + 1 or None]
                if run not in self._lengths:
                    self._lengths[run] = self._sought_end(text, at) - at
                end += self._lengths[run]
            elif is_unspaced(start):
                end += len(start)
            elif at == 0 or start[0] == "." or not _inside_a_word(folded, at):
                end = self._sought_end(text, at)
            if end == at and self._forms and start in self._in_compounds:
                at, end = self._compound_around(text, at, self._forms)
            if end > at and end > reached:
                spans.append((max(at, reached), end))
                reached = end
        return spans

    def _places(self, text: str, folded: str) -> list[tuple[int, str]]:
        """In order, where a sought word may be, with the start that is there."""
        places = _occurrences(self._anywhere, folded) if self._anywhere else []
        if self._after_space:
            blanked = " " + folded.encode("ascii", "replace").translate(_ONLY_LETTERS).decode()
            places += _occurrences(self._after_space, blanked)
        if self._seeks_pointed:
            places += [(word.start(), word[0]) for word in _POINTED.finditer(text)]
        places.sort()
        return places

    def _compound_around(self, text: str, at: int, forms: WordForms) -> Span:
        """The span is empty unless the word there is a compound with a part that is sought."""
        while at and text[at - 1].isalpha():
            at -= 1
        word = WORD.match(text, at)
        parts = forms.parts(word[0]) if word and len(word[0]) >= 2 * _MIN_PART else None
        if parts and not self._stems.isdisjoint(self._analyzer.terms(" ".join(parts))):
            return at, word.end()
        return at, at

    def _sought_end(self, text: str, at: int) -> int:
        """Of the word that starts there. It is `at` itself unless that word is sought."""
        if (word := WORD.match(text, at)) is None:
            return at
        is_sought = not self._stems.isdisjoint(self._analyzer.word_terms(word[0])) or (
            self._exact and not self._exact.isdisjoint(self._analyzer.exact_terms(word[0]))
        )
        return word.end() if is_sought else at


def _start(term: str, language: str) -> str:
    """Stemming changes only a word's ending, so a search for its start finds the few words worth analysing."""
    if is_unspaced(term):
        return term[:2]
    unchanged = len(term.rstrip(_ENGLISH_ENDINGS)) if language == "english" and term.isascii() else 0
    return term[: max(1, min(4, max(len(term) - 2, unchanged)))]


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: cut_point(text, limit)] + "…"


def cut_point(text: str, limit: int) -> int:
    """Where to end text that may run to `limit`: at a space, if there is one near."""
    if len(text) <= limit:
        return len(text)
    space = text.rfind(" ", limit - 30, limit)
    return space - (text[space - 1] in ".,;:") if space > 0 else limit


def _inside_a_word(text: str, at: int) -> bool:
    before = text[at - 1]
    if before == ".":
        return WORD.match(text, at - 1) is not None
    return before.isalnum() and before.isdigit() == text[at].isdigit() and not is_unspaced(before)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    encoded = text.encode(errors="replace")
    others = set(encoded.translate(None, _ASCII).decode())
    if len(others) > _FEW_CHARACTERS:
        return text.translate(_FOLDING)
    folded = encoded.lower().decode()
    for character in others:
        folded = folded.replace(character, _FOLDING[ord(character)])
    return folded


def _occurrences(needles: dict[str, str], text: str) -> list[tuple[int, str]]:
    """Each position of a needle, with its key."""
    found = []
    for key, needle in needles.items():
        at = text.find(needle)
        while at >= 0:
            found.append((at, key))
            at = text.find(needle, at + 1)
    return found


def marked(text: str, spans: list[Span], start: int, end: int) -> str:
    shown = text[start:end]
    escaped = html.escape(shown)
    if not spans:
        return escaped
    escape: Callable[[str], str] = str if len(escaped) == len(shown) else html.escape
    pieces: list[str] = []
    for low, high in spans:
        pieces += (escape(text[start:low]), "<mark>", escape(text[low:high]), "</mark>")
        start = high
    pieces.append(escape(text[start:end]))
    return "".join(pieces).replace("</mark><mark>", "")
