"""Markdown, HTML, text and subtitle files: one record each."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from indexer.sources.cells import PlainText
from indexer.sources.decoding import read_text
from indexer.sources.json_records import flatten
from indexer.sources.limits import MAX_CHARACTERS, MAX_DOCUMENT_BYTES, TOO_DEEP, TOO_LARGE, TOO_LONG, past_limit
from indexer.sources.markup import parse_fragment, tidy
from indexer.sources.outlines import HEADINGS, name_headings, subtitles, with_headings
from indexer.sources.report import Diagnostics, Problem
from indexer.sources.table import Record
from search_core.errors import SourceError

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_TOML_FRONT_MATTER = re.compile(r"\s*\+{3}[ \t]*\n(.*?)^\+{3}[ \t]*$", re.DOTALL | re.MULTILINE)
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_EMBEDDED_PICTURE = re.compile(r"(data:image/[\w+.-]{1,20};base64,)[A-Za-z0-9+/=]{10000,}")
#: A column that is there only if an option names it: the top folder that a file is in.
FOLDER = "folder"
SUBTITLES = (".srt", ".vtt")

#: Metadata, the title that the text gives itself, and the text.
Document = tuple[dict[str, Any], str, PlainText]


def document_records(
    root: Path,
    files: Iterable[Path],
    listed: Mapping[str, Mapping[str, Any]],
    encoding: str,
    wanted: Collection[str],
    diagnostics: Diagnostics,
) -> Iterator[Record]:
    """`listed` has further columns for some of the files, by their paths within the folder."""
    for path in files:
        name = path.relative_to(root).as_posix()
        try:
            metadata, heading, text = _read(path, encoding)
        except (SourceError, OSError) as error:
            diagnostics.skipped.append(Problem(name, str(error)))
            continue
        cells = flatten(metadata, wanted)
        if not (text or heading or cells):
            diagnostics.skipped.append(Problem(name, "the file has no text"))
            continue
        cells |= listed.get(name, {})
        if FOLDER in wanted and "/" in name:
            cells.setdefault(FOLDER, PlainText(name.partition("/")[0]))
        # Front matter may spell these two in any way, and all the files must agree on the column.
        own = {field: cells.pop(key) for key in list(cells) if (field := key.lower()) in ("id", "title")}
        title = own.get("title") or PlainText(heading or re.sub(r"[-_\s]+", " ", path.stem))
        yield name, {"id": own.get("id") or name, "title": title} | cells | {"text": text}


def _read(path: Path, encoding: str) -> Document:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise SourceError(TOO_LARGE)
    try:
        metadata, heading, text = READERS[path.suffix.lower()](read_text(path, encoding))
    except RecursionError:
        raise SourceError(TOO_DEEP) from None
    if len(heading) + len(text) > MAX_CHARACTERS:
        raise SourceError(TOO_LONG)
    if reason := past_limit(metadata):
        raise SourceError(reason)
    return metadata, heading, text


def _take_heading(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(selector)
    if node is None:
        return ""
    heading = node.text()
    node.decompose()
    return tidy(heading)


def _markdown(text: str) -> Document:
    # Rendering is slow, so what cannot fit is refused before it.
    text = _EMBEDDED_PICTURE.sub(r"\1", text)
    if len(text) > MAX_CHARACTERS:
        raise SourceError(TOO_LONG)
    metadata = {}
    if front := _FRONT_MATTER.match(text):
        try:
            # Every value stays text, to be typed like any cell: YAML would read the language "no" as false.
            loaded = yaml.load(front[1], yaml.BaseLoader)
        except yaml.YAMLError as error:
            cause = getattr(error, "problem", "unreadable")
            raise SourceError(f"the front matter is not YAML ({cause}); quote values with a colon") from error
        if not isinstance(loaded, str):
            metadata, text = loaded if isinstance(loaded, dict) else {}, text[front.end() :]
    elif front := _TOML_FRONT_MATTER.match(text):
        try:
            loaded = tomllib.loads(front[1])
        except tomllib.TOMLDecodeError as error:
            raise SourceError(f"the front matter is not TOML ({error}); put quotes around text") from error
        # Such files are served under their paths, which an id here must not replace.
        metadata = {key: value for key, value in loaded.items() if key.lower() != "id"}
        text = text[front.end() :]
    tree = parse_fragment(_MARKDOWN.render(text))
    name_headings(tree)
    titled = any(key.lower() == "title" for key in metadata)
    heading = "" if titled else _take_heading(tree, HEADINGS)
    return metadata, heading, with_headings(tree)


def _html(text: str) -> Document:
    tree = LexborHTMLParser(text)
    found = {
        "description": ("meta[name=description i]", "content"),
        "keywords": ("meta[name=keywords i]", "content"),
        "author": ("meta[name=author i]", "content"),
        "url": ("link[rel=canonical i]", "href"),
        "language": ("html[lang]", "lang"),
    }
    metadata = {
        name: node.attributes.get(attribute)
        for name, (selector, attribute) in found.items()
        if (node := tree.css_first(selector))
    }
    tree.strip_tags(["nav", "footer"])
    heading = _take_heading(tree, "head title") or _take_heading(tree, "h1")
    return metadata, heading, with_headings(tree)


def _subtitles(text: str) -> Document:
    return {}, "", subtitles(text)


def _text(text: str) -> Document:
    return {}, "", PlainText(tidy(text))


READERS: dict[str, Callable[[str], Document]] = {
    ".md": _markdown,
    ".markdown": _markdown,
    ".html": _html,
    ".htm": _html,
    ".txt": _text,
    **dict.fromkeys(SUBTITLES, _subtitles),
}
