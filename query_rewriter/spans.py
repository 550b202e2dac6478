"""A run of a query's characters that asks for a kind of course, and not for a subject."""

from dataclasses import dataclass

from search_core.rewrite import PreferenceKind


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    kind: PreferenceKind
    label: str
    #: A course meets it by passing any of these.
    filters: tuple[str, ...] = ()
    avoid: str | None = None
    #: What takes its place in the text that is searched for.
    kept: str = ""
    #: Whether it is also an ordinary word, as which it is to be read if none of its courses is on the subject.
    is_tentative: bool = False
