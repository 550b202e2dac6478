"""Texts that keep their timings and headings."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from indexer.sources.cells import PlainText, as_prose, as_text
from indexer.sources.literals import literal
from indexer.sources.markup import BREAK, parse_fragment, plain, tidy, visible_text
from indexer.sources.names import fold
from search_core.course import Heading, Outline

HEADINGS = "h1,h2,h3,h4,h5,h6"
_CLOCK = r"(?:\d{1,3}:)?\d{1,3}:\d\d?(?:[.,]\d{1,3})?"
_TIMING = re.compile(rf"({_CLOCK})\s*$")
#: The first cue of an SRT or WebVTT text.
_SUBTITLES = re.compile(rf"\ufeff?(?:WEBVTT\b|(?:\d+\s*\n)?{_CLOCK} *-->)")
_CUE_MARKS = re.compile(r"</?(?:[biu]|[cv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")
_HAS_HEADING = re.compile(r"</h[1-6]\s*>", re.IGNORECASE)
_OWN_ANCHOR = re.compile(r"\s*\{:? ?#([^\s{}]+) ?\}$")
#: A noncharacter, which stands for a heading's place while the tree becomes text.
_PLACE = "\ufdd0"
#: The folded keys that give a segment's start, and their units to the second.
_STARTS = {"start": 1, "starttime": 1, "begin": 1, "timestamp": 1, "startms": 1000, "starttimems": 1000}
_SEGMENT_LISTS = ("segments", "cues")
#: Longer than any video. It also keeps out a date that is written as a number.
_MAX_SECONDS = 1_000_000

#: The second at which it starts, if that is readable, and its text.
Cue = tuple[float | None, str]


class OutlinedText(PlainText):
    outline: Outline

    @classmethod
    def of(cls, text: str, outline: Outline) -> "OutlinedText":
        outlined = cls(text)
        outlined.outline = outline
        return outlined


def outlined(cell: Any) -> OutlinedText | None:
    """A cell's text, if it has timings or headings."""
    found = None
    if isinstance(cell, OutlinedText):
        found = cell
    elif type(cell) is str and _SUBTITLES.match(cell):
        found = subtitles(cell.replace("\r\n", "\n"))
    elif segments := _segments(literal(cell)):
        found = _timed(as_prose(segments), map(_cue, segments))
    elif type(cell) is str and _HAS_HEADING.search(cell):
        found = with_headings(parse_fragment(cell))
    return found if found and (found.outline.cues or found.outline.headings) else None


def spoken_text(cell: Any) -> str:
    return str(outlined(cell) or as_prose(cell))


def subtitles(text: str) -> OutlinedText:
    spoken: list[Cue] = []
    for block in re.split(r"\n\s*\n", text):
        before, timing, cue = block.partition("-->")
        if timing:
            start = _seconds(found[1]) if (found := _TIMING.search(before[-40:])) else None
            spoken += ((start, line) for raw in cue.split("\n")[1:] if (line := plain(_CUE_MARKS.sub("", raw))))
    # Rolling captions repeat each line in the next cue.
    cues = [next(same) for _, same in groupby(spoken, itemgetter(1))]
    return _timed(" ".join(line for _, line in cues), cues)


def _timed(text: str, cues: Iterable[Cue]) -> OutlinedText:
    offsets, seconds, reached = list[int](), list[float](), 0
    for start, line in cues:
        if not line:
            continue
        if (at := text.find(line, reached)) < 0:
            break
        reached = at + len(line)
        if start is not None and seconds[-1:] != [start]:
            offsets.append(at)
            seconds.append(start)
    return OutlinedText.of(text, Outline(tuple(offsets), tuple(seconds)))


def _segments(value: Any) -> list[dict[str, Any]]:
    """Objects with a start and a text: in a list, in a list within an object, or as Open edX's parallel lists.

    They lose their own lists, and the object its other keys, where speech recognisers say everything a second time.
    """
    if isinstance(value, dict):
        starts, texts = value.get("start"), value.get("text")
        if isinstance(starts, list) and isinstance(texts, list):
            value = [{"start_ms": start, "text": text} for start, text in zip(starts, texts, strict=False)]
        else:
            value = next((inner for key, inner in value.items() if key in _SEGMENT_LISTS), None)
    if not (isinstance(value, list) and all(isinstance(segment, dict) for segment in value)):
        return []
    return [{key: cell for key, cell in segment.items() if not isinstance(cell, list)} for segment in value]


def _cue(segment: dict[str, Any]) -> Cue:
    cells = {fold(str(key)): cell for key, cell in segment.items()}
    starts = (_seconds(cells[key], unit) for key, unit in _STARTS.items() if key in cells)
    return next(starts, None), as_text([cells.get("text") or cells.get("content")])


def _seconds(value: Any, unit: int = 1) -> float | None:
    """From a number, or from a clock time such as 01:02:03,500."""
    with suppress(ValueError):
        parts = str(value).replace(",", ".").split(":")[-3:]
        seconds = sum(float(part) * 60.0**place for place, part in enumerate(reversed(parts))) / unit
        if 0 <= seconds < _MAX_SECONDS:
            return round(seconds, 3)
    return None


def name_headings(tree: LexborHTMLParser) -> None:
    """Gives rendered Markdown the anchors that GitHub and most site generators would, or those written as {#name}."""
    seen = Counter[str]()
    for node in tree.css(HEADINGS):
        if not _anchor(node):
            text = tidy(node.text())
            slug = own[1] if (own := _OWN_ANCHOR.search(text[-200:])) else re.sub(r"[^\w -]", "", text.lower())
            slug = slug.replace(" ", "-")
            node.attrs["id"] = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def with_headings(tree: LexborHTMLParser) -> OutlinedText:
    """The tree's visible text. Changes the tree."""
    marked: dict[str, tuple[str, str]] = {}
    for node in tree.css(HEADINGS):
        # Documentation tools end a heading with a link to itself.
        title = " ".join(tidy(node.text()).split())[:200].rstrip("¶\uf0c1 ").removesuffix(" #")
        if title := _OWN_ANCHOR.sub("", title):
            marked[place := f"{_PLACE}{len(marked)}"] = title, _anchor(node)
            node.insert_before(f"{BREAK}{place}{BREAK}")
    lines, headings, offset = [], [], 0
    for line in visible_text(tree).split("\n"):
        if line in marked:
            headings.append(Heading(offset, *marked[line]))
        else:
            lines.append(line)
            offset += len(line) + 1
    return OutlinedText.of("\n".join(lines), Outline(headings=tuple(headings)))


def _anchor(heading: LexborNode) -> str:
    """Its own id, that of a link inside it, or that of the section which it opens."""
    nodes = [heading, *heading.css("a")]
    if (section := heading.parent) and section.tag == "section" and section.css_first(HEADINGS) == heading:
        nodes.append(section)
    return next((name for node in nodes for key in ("id", "name") if (name := node.attributes.get(key))), "")
