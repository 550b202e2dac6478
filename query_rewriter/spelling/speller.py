"""Corrects a query in the language that it seems to be in, if that is one of the catalogue's main languages."""

import copy
from collections.abc import Collection, Sequence

from query_rewriter.language import LanguageDetector, QueryLanguage
from query_rewriter.spelling.channel import MAX_WORDS, Channel
from search_core.analysis import fold, words
from search_core.bundle import Bundle
from search_core.vocabulary import Vocabulary

#: The base-10 log odds that a text is in the first language, unless its letters or several words show another.
_FIRST_LANGUAGE = 1.0


class Speller:
    def __init__(self, bundle: Bundle, vocabulary: Vocabulary, protected: Collection[str]) -> None:
        self._bundle, self._vocabulary, self._protected = bundle, vocabulary, protected
        self._channels = {0: Channel(bundle, vocabulary, protected)}
        self.detector = LanguageDetector(bundle.language_use, vocabulary.dictionary, self._channels[0].near)
        self._wider: Speller | None = None

    def restricted(self, vocabulary: Vocabulary) -> "Speller":
        """For the vocabulary of fewer courses."""
        other = copy.copy(self)
        other._wider, other._vocabulary = self, vocabulary
        other._channels = {0: self._channels[0].restricted(vocabulary)}
        other.detector = self.detector.with_near(other._channels[0].near)
        return other

    def warm(self, common: Sequence[str]) -> None:
        """`common` has the words that most queries are made of."""
        self.detector.warm(common)
        for position in range(len(self._vocabulary.languages)):
            self._channel(position)

    def edited(self, vocabulary: Vocabulary, protected: Collection[str]) -> "Speller":
        other = copy.copy(self)
        other._vocabulary, other._protected = vocabulary, protected
        other._channels = {
            position: channel.edited(vocabulary.in_language(position) if position else vocabulary, protected)
            for position, channel in list(self._channels.items())
        }
        return other

    def correct(self, text: str, codes: Collection[str] = (), language: QueryLanguage | None = None) -> str | None:
        """The whole corrected text, or None. The words of the course `codes` that it names are left alone."""
        language = language or self.detector.detect(text)
        if not (positions := self._positions(text, language)):
            return None
        if len(positions) == 1:
            return self._channel(positions[0]).correct(text, codes)
        readings = {position: self._channel(position).read(text, codes) for position in positions}
        lead = _FIRST_LANGUAGE * (text.isascii() and not (language.is_foreign and " " in text.strip()))
        return readings[max(readings, key=lambda at: readings[at].score + lead * (at == 0))].corrected

    def _positions(self, text: str, language: QueryLanguage) -> list[int]:
        """The languages to read the text in. A slip may hide which it is in, so the first is tried too.

        Words that are all right in a language which the catalogue lacks would only be taken for slips in the others.
        """
        languages, position = self._vocabulary.languages, self._vocabulary.position_of(language.name)
        if len(languages) < 2 or (not position and text.isascii() and not language.is_foreign):
            return [0]
        typed = words(text)[:MAX_WORDS]
        letters = {letter for letter in "".join(typed).lower() if letter.isalpha() and not letter.isascii()}
        # A lone misspelt word says little of its language.
        named = [position] if position and len(typed) > 1 else range(1, len(languages))
        fitting = [at for at in (0, *named) if letters.issubset(languages[at].letters)]
        has_all = [own.all() for own in self._vocabulary.dictionary.frequencies(list(map(fold, typed)))]
        if any(has_all) and not any(has_all[languages[at].listed] for at in fitting):
            return [0] if text.isascii() else []
        return sorted({0, *fitting})

    def _channel(self, position: int) -> Channel:
        if position not in self._channels:
            vocabulary = self._vocabulary.in_language(position)
            if self._wider:
                self._channels[position] = self._wider._channel(position).restricted(vocabulary)
            else:
                self._channels[position] = Channel(self._bundle, vocabulary, self._protected)
        return self._channels[position]
