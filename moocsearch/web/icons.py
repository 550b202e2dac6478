"""The pages' icons, as inline SVG."""

from functools import cache

from markupsafe import Markup

_PATHS = {
    "search": "M14.5 8.5a6 6 0 1 1-12 0 6 6 0 0 1 12 0ZM13 13l4.5 4.5",
    "close": "M6 6l8 8M14 6l-8 8",
    "left": "M12 5l-5 5 5 5",
    "down": "M5 8l5 5 5-5",
    "right": "M8 5l5 5-5 5",
    "out": "M6 14l8-8M7 6h7v7",
    "filter": "M3 5.5h14M6 10h8M8.5 14.5h3",
    "thumb": "M6.5 9l3-6.2c1.4 0 2.2 1 2 2.3L11 8h4.4c1.1 0 1.8 1 1.6 2l-1.2 5.7c-.2.8-.8 1.3-1.6 1.3H6.5Z"
    "M6.5 9H3v8h3.5",
    "explains": "M16 10a6 6 0 1 1-12 0 6 6 0 0 1 12 0Z",
    "assumes": "M15.5 10a5.5 5.5 0 1 1-11 0 5.5 5.5 0 0 1 11 0Z",
    "unexplained": "M5 5l10 10M15 5L5 15",
    "star": "M10 2.5l2.3 4.8 5.2.7-3.8 3.6.9 5.2-4.6-2.5-4.6 2.5.9-5.2L2.5 8l5.2-.7Z",
}
_SVG = Markup('<svg class="icon icon-{}" viewBox="0 0 20 20" aria-hidden="true"><path d="{}"/></svg>')


@cache
def icon(name: str) -> Markup:
    return _SVG.format(name, _PATHS[name])
