"""Chooses the part of a description or transcript that answers a query, by its words and its meaning together."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from search_core.analysis import fold, words, words_with_starts
from search_core.analyzer import Analyzer
from search_core.course import Course, Outline
from search_core.lessons import video_column
from search_core.rewrite import Rewrite
from search_service.deep_links import at_anchor, at_second, web_address
from search_service.highlights import Highlighter, Span, cut_point, marked
from search_service.reply import Passage

#: In characters: two lines of a result, the most context before its first match, and the most that is ever shown.
_SNIPPET = 220
_LEAD = 70
_LONGEST = 700
#: Two words with no more characters than this between them follow each other, as in "king of the hill".
_NEXT_TO = 16
#: A stretch with all of the query's words scores 1. These are added for having them in the query's order, for each
#: unit of its passage's cosine, and for being the opening, which is written to be read first.
_ORDER = 0.5
_MEANING = 3.0
_OPENING = 0.05
#: A query of more words is a sentence, of which a few words are found anywhere. Its words' score is raised to a power.
_KEYWORDS = 3
_SENTENCE_POWER = 2
#: A stretch with a smaller share of the words is shown with its whole passage, any sentence of which may be the one.
_ENOUGH_WORDS = 0.5
#: Of one text. Those that start at its rarest words are tried, which bounds the time for a long query and text.
_MOST_STRETCHES = 150
_SENTENCE_START = re.compile(r"[.!?] |[。！？\n]")
_NO_OUTLINE = Outline()


class PassageFinder:
    """For one query."""

    def __init__(self, rewrite: Rewrite, analyzer: Analyzer, highlighter: Highlighter) -> None:
        self._analyzer, self._highlighter, self._text = analyzer, highlighter, rewrite.text
        #: The typed words are numbered in order, and a synonym or another form has the number of its word.
        self._of_terms: dict[str, int] = {}
        self._size = 0
        for slot in (slot for clause in rewrite.clauses for slot in clause.slots):
            typed = slot.alternatives[0].terms
            for term in typed:
                if term not in self._of_terms:
                    self._of_terms[term], self._size = self._size, self._size + 1
            for term in (term for other in slot.alternatives[1:] for term in other.terms if typed):
                self._of_terms.setdefault(term, self._of_terms[typed[0]])
        self._is_sentence = self._size > _KEYWORDS
        self._of_words: dict[str, int] = {}
        self._reach = min(max(_SNIPPET - _LEAD, len(self._text) + _LEAD), _LONGEST - _LEAD)

    def find(self, course: Course, similarities: Sequence[float]) -> tuple[Passage, str]:
        """The passage and its HTML. `similarities` has a cosine for each of the course's vectors, or none."""
        text, outline = course.description, course.outline or _NO_OUTLINE
        start, first, end = 0, 0, cut_point(text, _SNIPPET)
        spans = None if outline.cues or outline.headings else self._sufficient_opening(text, end)
        if spans is None:
            spans = self._highlighter.spans(text)
            start, first, last = self._place(text, outline, spans, similarities or (0.0,))
            end = max(cut_point(text, start + _SNIPPET), last)
            spans = spans[bisect_left(spans, (start, 0)) : bisect_left(spans, (end, 0))]
            end = max(end, spans[-1][1]) if spans else end
        html = "…" * (start > 0) + marked(text, spans, start, end) + "…" * (end < len(text))
        return _located(course, outline, start, first, end), html

    def _sufficient_opening(self, text: str, end: int) -> list[Span] | None:
        """Its matches, if it is the whole text or has all of a few keywords. The rest then need not be read."""
        if self._is_sentence and end < len(text):
            return None
        spans = self._highlighter.spans(text[:end])
        return spans if end == len(text) or len(set(self._numbers(text, spans))) >= self._size else None

    def _place(
        self, text: str, outline: Outline, spans: list[Span], similarities: Sequence[float]
    ) -> tuple[int, int, int]:
        """Where to start showing, and the start and end of what answers the query."""
        cuts: Sequence[int] = outline.passages
        if len(cuts) != len(similarities) - 1:  # An earlier bundle has no outline, and its passages are about equal.
            cuts = [len(text) * number // len(similarities) for number in range(1, len(similarities))]
        meanings = [_MEANING * similarity for similarity in similarities]
        if not outline.cues:
            meanings[0] += _OPENING
        number = meanings.index(best := max(meanings))
        if spans:
            score, share, low, high = self._best_stretch(text, spans, cuts, meanings)
            if score >= best:
                number = bisect_right(cuts, (low + high) // 2)
                if share >= _ENOUGH_WORDS or not (self._is_sentence and cuts and (number or outline.cues)):
                    low = self._quotation_start(text, low) if outline.cues else low
                    return _context_start(text, outline, low, high), low, high
        if not (cuts and (number or outline.cues)):
            return 0, 0, 0
        low, high = cuts[number - 1] if number else 0, cuts[number] if number < len(cuts) else len(text)
        start = _context_start(text, outline, low, high)
        return start, low, cut_point(text, min(high + _LEAD, start + _LONGEST))

    def _best_stretch(
        self, text: str, spans: list[Span], cuts: Sequence[int], meanings: Sequence[float]
    ) -> tuple[float, float, int, int]:
        """Its score, its share of the query's words, its start and its end.

        A word that the text repeats says little about where to look. One that it lacks weighs most, so that the
        words count for less the less the query is a quotation.
        """
        numbers = self._numbers(text, spans)
        weights = {number: math.log1p(len(text) / _LONGEST / numbers.count(number)) for number in set(numbers)}
        whole = sum(weights.values()) + max(0, self._size - len(weights)) * math.log1p(len(text) / _LONGEST)
        in_order, count, best = _ORDER / max(1, self._size - 1), len(spans), (-math.inf, 0.0, 0, 0)
        power = _SENTENCE_POWER if self._is_sentence else 1
        firsts: Sequence[int] = range(count)
        if count > _MOST_STRETCHES:
            firsts = sorted(sorted(firsts, key=lambda at: -weights[numbers[at]])[:_MOST_STRETCHES])
        for at in firsts:
            (low, high), number = spans[at], numbers[at]
            seen, weight, followed, limit, reached = {number}, weights[number], 0, low + self._reach, high
            for other in range(at + 1, count):
                start, end = spans[other]
                previous, number = number, numbers[other]
                # If its first word comes again, a later stretch has all that this has. Only a quotation starts so.
                if end > limit or number == numbers[at] != 0:
                    break
                if number not in seen:
                    seen.add(number)
                    weight, high = weight + weights[number], end
                    followed += number == previous + 1 and start - reached <= _NEXT_TO
                reached = end
            score = (weight / whole + followed * in_order) ** power + meanings[bisect_right(cuts, (low + high) // 2)]
            # Of equal stretches the first wins, unless a later one is only its tighter form.
            if score > best[0] + 1e-9 or (score > best[0] - 1e-9 and high == best[3]):
                best = score, weight / whole, low, high
        return best

    def _numbers(self, text: str, spans: list[Span]) -> list[int]:
        known = self._of_words
        return [known[word] if (word := text[low:high]) in known else self._number(word) for low, high in spans]

    def _number(self, word: str) -> int:
        """What has no term of the query, such as a compound, counts as a word of its own."""
        found = (self._of_terms[term] for term in self._analyzer.word_terms(word) if term in self._of_terms)
        return self._of_words.setdefault(word, next(found, -2 * len(self._of_words) - 2))

    def _quotation_start(self, text: str, at: int) -> int:
        """Back over the typed words before the first match, such as "and so the", which may be in an earlier cue."""
        origin = max(0, at - _LEAD)
        before = [(fold(word), origin + start) for word, start in words_with_starts(text[origin:at])]
        typed, matched = list(map(fold, words(self._text))), list(map(fold, words(text[at : at + _LEAD])[:1]))
        if matched and matched[0] in typed:
            for wanted, (word, start) in zip(typed[: typed.index(matched[0])][::-1], before[::-1], strict=False):
                if word != wanted:
                    break
                at = start
        return at


def _context_start(text: str, outline: Outline, low: int, high: int) -> int:
    """The start of the cue, or the opening if that shows the match, or else of the sentence or a word before."""
    floor = 0
    if cue := bisect_right(outline.cues, low):
        if low - (floor := outline.cues[cue - 1]) <= 2 * _LEAD:
            return floor
    elif outline.headings:
        floor = max((heading.offset for heading in outline.headings if heading.offset <= low), default=0)
    if high - floor <= _SNIPPET - _LEAD:
        return floor
    reach = max(floor, low - _LEAD)
    starts = [found.end() for found in _SENTENCE_START.finditer(text, max(floor, reach - _LEAD), low)]
    return starts[-1] if starts else reach if reach == floor else text.find(" ", reach, low) + 1 or reach


def _located(course: Course, outline: Outline, start: int, first: int, end: int) -> Passage:
    """`course` has only its public columns, so no link gives away the address of a private video."""
    text, url = course.description[start:end], web_address(course.url)
    if not (outline.cues or outline.headings):
        return Passage(text, start, url=url)
    heading = next((one for one in reversed(outline.headings) if one.offset <= first), None)
    second = outline.seconds[cue - 1] if (cue := bisect_right(outline.cues, first)) else None
    if second is not None:
        video = web_address(str(course.extra[column])) if (column := video_column(course)) else None
        url = (page := video or url) and at_second(page, second)
    elif heading and url:
        url = at_anchor(url, heading.anchor)
    return Passage(text, start, second, heading.text if heading else None, url)
