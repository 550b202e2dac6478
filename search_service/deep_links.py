"""Links to a second of a video, and to a heading of a page."""

import re
from urllib.parse import quote

_WEB_ADDRESS = re.compile(r"https?://\S", re.IGNORECASE | re.ASCII)
_YOUTUBE = re.compile(r"https?://([\w-]+\.)?(youtube(-nocookie)?\.com|youtu\.be)/(?P<embed>embed/)?", re.IGNORECASE)
_VIMEO = re.compile(r"https?://([\w-]+\.)?vimeo\.com/", re.IGNORECASE)


def web_address(url: str) -> str | None:
    """A catalogue is not trusted: any other scheme could run a script."""
    return url if _WEB_ADDRESS.match(url) else None


def at_second(url: str, start: float) -> str:
    """It rounds down, so that no word is missed."""
    second, page = int(start), url.partition("#")[0]
    if youtube := _YOUTUBE.match(url):
        path, _, query = page.partition("?")
        kept = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in ("t", "start")]
        return f"{path}?{'&'.join([*kept, f'start={second}' if youtube['embed'] else f't={second}s'])}"
    return _with_fragment(url, f"t={second}s" if _VIMEO.match(url) else f"t={second}")


def at_anchor(url: str, anchor: str) -> str:
    return _with_fragment(url, quote(anchor, safe=":/")) if anchor else url


def _with_fragment(url: str, fragment: str) -> str:
    """A single-page application keeps its route in the fragment, and would lose the lesson with it."""
    page, _, own = url.partition("#")
    return url if own.startswith(("/", "!")) else f"{page}#{fragment}"
