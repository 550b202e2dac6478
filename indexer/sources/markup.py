"""HTML, and text that may hold some, to plain text."""

import html
import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser

_BLOCKS = (
    "p,div,br,hr,li,ul,ol,dl,dt,dd,tr,table,h1,h2,h3,h4,h5,h6,pre,blockquote,section,article,header,footer,"
    "aside,figure,figcaption,details,summary"
)
_INLINE = "a,b,i,u,em,strong,span,font,code,sub,sup,small,td,th,tbody,thead,wbr,html,body"
_KNOWN = frozenset(f"{_BLOCKS},{_INLINE}".split(","))
_UNSEEN = ["script", "style", "template", "noscript", "iframe", "svg", "title"]
# A tag named in prose, as in "the <div> element", is no evidence of markup. These are.
_MARKUP = re.compile(r"</[a-z][\w:-]*\s*>|<(br|p|li)\s*/?>|<[a-z]+\s+[\w-]+=[\"'][^<>]*>|<!--", re.IGNORECASE)
_ANGLE = re.compile(r"<(?![/!?])(?:([a-z][\w:-]*)(\s[^<>]*|/)?>)?", re.IGNORECASE)
_CLOSING = re.compile(r"</([\w:-]+)")
_ENTITY = re.compile(r"&#?\w+;")
# Lone surrogates are here because JSON can spell them and UTF-8 cannot.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufeff\ud800-\udfff]")
BREAK = "\u2029"


def tidy(text: str) -> str:
    """Single spaces, one newline between paragraphs, composed accents, no control characters."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    kept = (line if line.isprintable() else _INVISIBLE.sub("", line).strip() for line in lines)
    return unicodedata.normalize("NFC", "\n".join(filter(None, kept)))


def plain(text: str) -> str:
    if "<" in text and _MARKUP.search(text):
        return visible_text(parse_fragment(text))
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return tidy(text)


def parse_fragment(text: str) -> LexborHTMLParser:
    """Escapes each `<` that opens no tag, since an HTML parser would drop the end of `List<T>`."""
    closed = {name.lower() for name in _CLOSING.findall(text)}

    def escape(match: re.Match[str]) -> str:
        name, attributes = match[1] or "", (match[2] or "").strip()
        known = name.lower() in _KNOWN and not (len(name) == 1 and name in "ABIU")
        is_tag = name.lower() in closed or "=" in attributes or (known and attributes in ("", "/"))
        # Left open, one of these would hide all that follows.
        hides = name.lower() in _UNSEEN and name.lower() not in closed
        return match[0] if is_tag and not hides else "&lt;" + match[0][1:]

    commented, end, rest = _ANGLE.sub(escape, text).rpartition("-->")
    return LexborHTMLParser(commented + end + rest.replace("<!--", "&lt;!--"))


def visible_text(tree: LexborHTMLParser) -> str:
    """Changes the tree."""
    tree.strip_tags(_UNSEEN)
    blocks = tree.css(_BLOCKS)
    for node in blocks:
        node.insert_before(BREAK)
        node.insert_after(BREAK)
    for node in tree.css("td,th,main,address,option,caption,button,legend"):
        node.insert_after(" ")
    text = tree.body.text() if tree.body else ""
    # Where tags make the paragraphs, a newline is only the wrapping of the source.
    return tidy(text.replace("\n", " ") if blocks else text)
