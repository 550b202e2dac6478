"""What a caller asks of a search, and the limits on it."""

import re
from dataclasses import dataclass

from search_core.errors import BadRequestError

#: Each is far beyond what a learner's page asks for, and bounds what one request can cost.
MAX_TEXT = 1000
MAX_SIZE = 100
MAX_FILTERS = 100
MAX_FACET_SIZE = 1000
LANGUAGE_TAG = re.compile(r"([A-Za-z]{2,3})(?:[-_][A-Za-z0-9]{1,8}){0,8}")


@dataclass(frozen=True)
class Request:
    text: str = ""
    size: int = 10
    start: int = 0
    #: Each is FIELD:VALUE.
    filters: tuple[str, ...] = ()
    sort: str = "relevance"
    #: None counts the facets named in the settings.
    facets: tuple[str, ...] | None = None
    #: Show the runs of a course as one hit.
    group: bool = True
    explain: bool = False
    #: False searches for the text as it is spelt.
    spell: bool = True
    #: The learner's language, such as "fr" or "pt-BR". It settles a text that could be in several languages.
    lang: str = ""
    #: Each must hold on its own, and is a filter or several joined by " OR ".
    require: tuple[str, ...] = ()
    #: The most values that a facet lists. None takes it from the settings.
    facet_size: int | None = None
    #: Facets list only the values with words that start so.
    facet_query: str = ""
    #: The fields whose lowest and highest values are wanted. Each is FIELD or FIELD:UNIT.
    stats: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.text) > MAX_TEXT or len(self.facet_query) > MAX_TEXT:
            raise BadRequestError(f"The query is too long. Keep it to {MAX_TEXT} characters.")
        check_size(self.size)
        if self.start < 0:
            raise BadRequestError("from must be 0 or more.")
        check_filters(self.filters)
        check_filters(self.facets or ())
        check_filters(self.stats)
        if self.require:
            check_filters(tuple(" OR ".join(self.require).split(" OR ")))
        if self.facet_size is not None and not 1 <= self.facet_size <= MAX_FACET_SIZE:
            raise BadRequestError(f"facet_size must be from 1 to {MAX_FACET_SIZE}.")
        object.__setattr__(self, "lang", _language_code(self.lang))
        object.__setattr__(self, "text", as_text(self.text))


def as_text(typed: str) -> str:
    """A command line can carry bytes that are not text, and no tokenizer takes those."""
    return typed.encode(errors="replace").decode()


def _language_code(tag: str) -> str:
    """Without the region, so that learners of one language share cached replies."""
    match = LANGUAGE_TAG.fullmatch(tag)
    if tag and not match:
        raise BadRequestError("lang must be a language tag, such as fr or pt-BR.")
    return match[1].lower() if match else ""


def check_size(size: int) -> None:
    if not 0 <= size <= MAX_SIZE:
        raise BadRequestError(f"size must be from 0 to {MAX_SIZE}.")


def check_filters(filters: tuple[str, ...]) -> None:
    if len(filters) > MAX_FILTERS:
        raise BadRequestError(f"There are too many filters or facets. Keep each to {MAX_FILTERS}.")
