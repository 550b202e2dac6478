"""Marks a query's words in a course's text, as HTML in which the text stays text."""

import html
import re
import unicodedata
from collections.abc import Iterator

from search_core.analysis import WORD, fold, is_unspaced, words
from search_core.analyzer import Analyzer
from search_core.rewrite import Rewrite
from search_core.word_forms import WordForms

#: In characters: two lines of a result, and the context before its first match.
_SNIPPET = 220
_LEAD = 70
_NOT_ASCII = re.compile(r"[^\0-\x7f][^!-~]*")
#: A word in Hebrew or Arabic letters. Marks and variant letters may hide its start, so each one is analysed.
_POINTED = re.compile(r"[\u05d0-\u06ff][\u0591-\u06ff]*")
Span = tuple[int, int]


class _Folding(dict[int, str]):
    """Folds one character to one character, so that a position in folded text holds in the original."""

    def __missing__(self, code: int) -> str:
        self[code] = fold(chr(code))[:1] or " "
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
        # Stemming changes only a word's ending, so a search for its start finds the few words worth analysing.
        terms = self._stems | self._exact
        self._starts = {term[:2] if is_unspaced(term) else term[: max(1, min(4, len(term) - 2))] for term in terms}
        self._seeks_pointed = any(map(_POINTED.match, terms))
        self._simplified = analyzer.simplified if any(map(is_unspaced, terms)) else None
        self._compounds = forms if rewrite.is_foreign else None

    def whole(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        return _marked(text, list(self._spans(text)), 0, len(text))

    def snippet(self, text: str) -> str:
        """A line or two around the first match, or the opening if there is none."""
        text = unicodedata.normalize("NFC", text)
        spans = self._spans(text)
        first = next(spans, None)
        start = 0
        if first and first[1] > _SNIPPET - _LEAD:
            start = text.find(" ", first[0] - _LEAD, first[0]) + 1 or max(0, first[0] - _LEAD)
        end = _cut_point(text, start + _SNIPPET)
        shown = [first] if first else []
        for span in spans:
            if span[1] > end:
                break
            shown.append(span)
        end = max(end, shown[-1][1]) if shown else end
        return "…" * (start > 0) + _marked(text, shown, start, end) + "…" * (end < len(text))

    def _spans(self, text: str) -> Iterator[Span]:
        folded = (text if text.isascii() else _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDING), text)).lower()
        if self._simplified:
            folded = folded.translate(self._simplified)
        places = [(found, part) for part in self._starts for found in _occurrences(part, folded)]
        if self._seeks_pointed:
            places += [(word.start(), word[0]) for word in _POINTED.finditer(text)]
        reached = 0
        for at, start in sorted(places):
            end = at
            if is_unspaced(start):
                end += len(start)
            elif at == 0 or start[0] == "." or not _inside_a_word(folded, at):
                word = WORD.match(text, at)
                if word and self._is_sought(word[0]):
                    end = word.end()
            if end == at and self._compounds:
                at, end = self._compound_around(text, at, self._compounds)
            if end > max(at, reached):
                yield max(at, reached), end
                reached = end

    def _compound_around(self, text: str, at: int, forms: WordForms) -> Span:
        """The span is empty unless the word there is a compound with a part that is sought."""
        while at and text[at - 1].isalpha():
            at -= 1
        word = WORD.match(text, at)
        if word and not self._stems.isdisjoint(self._analyzer.terms(" ".join(forms.parts(word[0])))):
            return at, word.end()
        return at, at

    def _is_sought(self, word: str) -> bool:
        if not self._stems.isdisjoint(self._analyzer.word_terms(word)):
            return True
        return bool(self._exact) and not self._exact.isdisjoint(self._analyzer.exact_terms(word))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: _cut_point(text, limit)] + "…"


def _cut_point(text: str, limit: int) -> int:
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


def _occurrences(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + 1)


def _marked(text: str, spans: list[Span], start: int, end: int) -> str:
    pieces: list[str] = []
    for low, high in spans:
        pieces += (html.escape(text[start:low]), "<mark>", html.escape(text[low:high]), "</mark>")
        start = high
    return "".join([*pieces, html.escape(text[start:end])]).replace("</mark><mark>", "")
